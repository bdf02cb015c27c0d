npuref_library(infer
  attention_update.cpp attention_worker_combine.cpp checker.cpp dynamic_mx_quant.cpp inference.cpp mhc_pre.cpp
  nsa_compress.cpp
  PUBLIC npuref::core
  PRIVATE fmt::fmt)

if(NPUREF_BUILD_TOOLS)
  npuref_test(infer inference_test.cpp LINK npuref::infer npuref::io)
endif()
