npuref_operator_sources(operators . causes laws)
npuref_library(cases ${operators}
  causes/variants.cpp choices.cpp data.cpp drawing.cpp laws/runner.cpp recipe.cpp suite.cpp
  PUBLIC npuref::infer npuref::reference
  PRIVATE fmt::fmt)

if(NPUREF_BUILD_TOOLS)
  # Apart, as only executables can link Debian's RapidCheck.
  npuref_library(shrink shrink.cpp PUBLIC npuref::cases rapidcheck)
endif()

npuref_test(cases suite_test.cpp LINK npuref::runtime)
