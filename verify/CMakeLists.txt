npuref_library(verify
  attention_update.cpp
  attention_worker_combine.cpp
  bias.cpp
  choices.cpp
  data.cpp
  drawing.cpp
  dynamic_mx_quant.cpp
  judge.cpp
  mhc_pre.cpp
  nsa_compress.cpp
  recipe.cpp
  report.cpp
  suite.cpp
  PUBLIC npuref::runtime
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
