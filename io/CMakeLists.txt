npuref_library(io
  arguments.cpp case_file.cpp csv.cpp json.cpp literal.cpp npy.cpp raw.cpp safetensors.cpp table.cpp
  tensor_file.cpp tensor_text.cpp text.cpp ttk_csv.cpp
  PUBLIC npuref::core npuref::system
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

npuref_test(io arguments_test.cpp case_file_test.cpp ttk_csv_test.cpp LINK npuref::io npuref::infer)
