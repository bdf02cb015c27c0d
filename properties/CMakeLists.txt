npuref_library(properties check.cpp inference.cpp kernels.cpp property.cpp
  PUBLIC npuref::judge npuref::report npuref::shrink
  PRIVATE npuref::io fmt::fmt)

npuref_test(properties planted_fault_test.cpp property_test.cpp LINK npuref::properties nlohmann_json::nlohmann_json)
if(NPUREF_BUILD_TESTS)
  set_property(TEST properties APPEND PROPERTY ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
endif()
