npuref_operator_sources(operators .)
npuref_library(zoo ${operators} style.cpp survey.cpp zoo.cpp
  PUBLIC npuref::judge
  PRIVATE npuref::io fmt::fmt)

add_executable(zoo_survey main.cpp)
npuref_compile_options(zoo_survey)
target_link_libraries(zoo_survey PRIVATE npuref::zoo npuref::io fmt::fmt)

npuref_test(zoo explanation_test.cpp layers_test.cpp zoo_test.cpp LINK npuref::zoo)
if(NPUREF_BUILD_TESTS)
  set_tests_properties(zoo PROPERTIES LABELS statistics)
endif()
