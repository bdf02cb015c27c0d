find_package(rapidcheck REQUIRED)

npuref_library(properties
  attention_update.cpp
  attention_worker_combine.cpp
  check.cpp
  dynamic_mx_quant.cpp
  inference.cpp
  kernels.cpp
  mhc_pre.cpp
  nsa_compress.cpp
  outputs.cpp
  property.cpp
  shrink.cpp
  PUBLIC npuref::verify rapidcheck
  PRIVATE fmt::fmt)
