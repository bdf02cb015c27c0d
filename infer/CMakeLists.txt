npuref_operator_sources(operators .)
npuref_library(infer ${operators} checker.cpp inference.cpp mhc_sizes.cpp mx_types.cpp
  PUBLIC npuref::core PRIVATE fmt::fmt)

if(NPUREF_BUILD_TOOLS)
  npuref_test(infer inference_test.cpp LINK npuref::io npuref::runtime)
endif()
