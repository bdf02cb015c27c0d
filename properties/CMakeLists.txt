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
  port.cpp
  property.cpp
  shrink.cpp
  PUBLIC npuref::report npuref::verify rapidcheck
  PRIVATE npuref::io fmt::fmt)

npuref_test(properties planted_fault_test.cpp property_test.cpp LINK npuref::properties nlohmann_json::nlohmann_json)
if(NPUREF_BUILD_TESTS)
  set_property(TEST properties APPEND PROPERTY ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
endif()
npuref_test(check_port port_test.cpp LINK npuref::properties npuref::io)
