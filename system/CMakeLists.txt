npuref_library(system
  descriptor.cpp mapped_file.cpp output_file.cpp process.cpp spawn.cpp temporary_directory.cpp
  PUBLIC npuref::core
  PRIVATE fmt::fmt)

npuref_test(system output_file_test.cpp process_test.cpp LINK npuref::system)
