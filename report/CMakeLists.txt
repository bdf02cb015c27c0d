npuref_require(pugixml libpugixml-dev pugixml)

npuref_library(report html.cpp json.cpp junit.cpp sarif.cpp text.cpp words.cpp
  PUBLIC npuref::judge
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml)

npuref_test(report render_test.cpp LINK npuref::report npuref::infer nlohmann_json::nlohmann_json pugixml::pugixml)
