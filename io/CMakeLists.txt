npuref_library(io
  arguments.cpp case_file.cpp json.cpp literal.cpp npy.cpp raw.cpp safetensors.cpp tensor_file.cpp
  tensor_text.cpp text.cpp
  PUBLIC npuref::core npuref::system
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
