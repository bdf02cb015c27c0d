npuref_library(verify
  attention_update.cpp
  attention_worker_combine.cpp
  bias.cpp
  causes/attention_update.cpp
  causes/attention_worker_combine.cpp
  causes/causes.cpp
  causes/dynamic_mx_quant.cpp
  causes/mhc_pre.cpp
  causes/nsa_compress.cpp
  causes/variants.cpp
  choices.cpp
  compare.cpp
  criteria.cpp
  data.cpp
  drawing.cpp
  dynamic_mx_quant.cpp
  evidence.cpp
  judge.cpp
  mhc_pre.cpp
  nsa_compress.cpp
  recipe.cpp
  report.cpp
  suite.cpp
  PUBLIC npuref::runtime
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

npuref_test(verify compare_test.cpp judge_test.cpp suite_test.cpp LINK npuref::verify)
