# Debian's CMake package for libzip fails without its command-line tools.
find_path(LIBZIP_INCLUDE_DIR zip.h)
find_library(LIBZIP_LIBRARY zip)
if(NOT LIBZIP_INCLUDE_DIR OR NOT LIBZIP_LIBRARY)
  npuref_missing(libzip libzip-dev libzip)
endif()

npuref_library(io
  arguments.cpp case_file.cpp csv.cpp descriptor.cpp destination.cpp folder_update.cpp forms.cpp json.cpp literal.cpp
  mapped_file.cpp npy.cpp output_file.cpp pickle.cpp process.cpp raw.cpp safetensors.cpp spawn.cpp table.cpp
  temporary_directory.cpp tensor_file.cpp tensor_text.cpp text.cpp torch_file.cpp zip.cpp
  PUBLIC npuref::core
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json "${LIBZIP_LIBRARY}")
target_include_directories(npuref_io SYSTEM PRIVATE "${LIBZIP_INCLUDE_DIR}")

npuref_test(io arguments_test.cpp case_file_test.cpp destination_test.cpp forms_test.cpp output_file_test.cpp
  process_test.cpp tensor_file_test.cpp
  LINK npuref::io npuref::runtime)
if(NPUREF_BUILD_TESTS)
  target_compile_definitions(io_test PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
endif()
