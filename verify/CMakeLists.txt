npuref_library(verify
  choices.cpp
  report.cpp
  PUBLIC npuref::core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
