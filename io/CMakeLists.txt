npuref_library(io
  arguments.cpp case_file.cpp csv.cpp json.cpp literal.cpp npy.cpp raw.cpp safetensors.cpp table.cpp
  tensor_file.cpp tensor_text.cpp text.cpp ttk_csv.cpp
  PUBLIC npuref::core npuref::system
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
