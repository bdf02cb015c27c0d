npuref_library(judge bias.cpp causes.cpp compare.cpp contrast.cpp dump.cpp elements.cpp evidence.cpp faults.cpp
  judge.cpp report.cpp sources.cpp symptoms.cpp
  PUBLIC npuref::runtime npuref::ttk_formats
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

npuref_test(judge compare_test.cpp judge_test.cpp LINK npuref::judge)
