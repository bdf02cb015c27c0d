npuref_require(rapidcheck librapidcheck-dev rapidcheck)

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

npuref_test(properties planted_fault_test.cpp property_test.cpp LINK npuref::properties nlohmann_json::nlohmann_json)
if(NPUREF_BUILD_TESTS)
  set_property(TEST properties APPEND PROPERTY ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
endif()
