npuref_library(properties check.cpp fuzz.cpp inference.cpp kernels.cpp property.cpp
  PUBLIC npuref::judge npuref::report npuref::shrink
  PRIVATE npuref::io fmt::fmt)

npuref_test(properties planted_fault_test.cpp property_test.cpp LINK npuref::properties nlohmann_json::nlohmann_json)
if(NPUREF_BUILD_TESTS)
  set_property(TEST properties APPEND PROPERTY ENVIRONMENT "RC_PARAMS=seed=1 max_success=60")
endif()

npuref_test(pairs pair_test.cpp LINK npuref::judge)
if(NPUREF_BUILD_TESTS)
  set_property(TEST pairs APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-*OnMoreSeeds.*")
  set_tests_properties(pairs PROPERTIES LABELS statistics)
  add_test(NAME pairs_on_more_seeds COMMAND pairs_test --gtest_filter=*OnMoreSeeds.*)
  set_tests_properties(pairs_on_more_seeds PROPERTIES LABELS slow)
endif()
