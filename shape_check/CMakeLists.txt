npuref_library(shape_check
  cann_names.cpp
  case.cpp
  case_parse.cpp
  case_text.cpp
  check.cpp
  check_operator.cpp
  fault.cpp
  findings.cpp
  general_judge.cpp
  hiding.cpp
  interface.cpp
  known_judge.cpp
  mutator.cpp
  plausible.cpp
  search_general.cpp
  search_known.cpp
  seeds.cpp
  simplify.cpp
  subject.cpp
  PUBLIC npuref::cann npuref::io npuref::verify
  PRIVATE npuref::properties fmt::fmt nlohmann_json::nlohmann_json)
