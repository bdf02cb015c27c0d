npuref_library(io
  arguments.cpp case_file.cpp csv.cpp descriptor.cpp json.cpp literal.cpp mapped_file.cpp npy.cpp output_file.cpp
  process.cpp raw.cpp safetensors.cpp spawn.cpp table.cpp temporary_directory.cpp tensor_file.cpp tensor_text.cpp
  text.cpp
  PUBLIC npuref::core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

npuref_test(io arguments_test.cpp case_file_test.cpp output_file_test.cpp process_test.cpp
  LINK npuref::io npuref::runtime)
