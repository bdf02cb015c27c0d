npuref_library(judge bias.cpp causes.cpp compare.cpp dump.cpp evidence.cpp judge.cpp report.cpp
  PUBLIC npuref::runtime npuref::ttk_formats
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

npuref_test(judge compare_test.cpp judge_test.cpp LINK npuref::judge)
