npuref_operator_sources(operators . causes laws)
npuref_library(cases ${operators}
  causes/variants.cpp choices.cpp condition.cpp data.cpp domain.cpp drawing.cpp hiding.cpp laws/runner.cpp
  opening.cpp recipe.cpp steering.cpp suite.cpp
  PUBLIC npuref::infer npuref::reference
  PRIVATE fmt::fmt)

if(NPUREF_BUILD_TOOLS)
  # Debian's RapidCheck is not position-independent. Only generators.cpp needs more than its headers, so a shared
  # library can shrink too.
  npuref_library(shrink generators.cpp shrink.cpp simpler_tapes.cpp PUBLIC npuref::cases rapidcheck)
endif()

if(NPUREF_BUILD_TOOLS)
  npuref_test(cases domain_test.cpp shrink_test.cpp suite_test.cpp LINK npuref::runtime npuref::shrink)
endif()
