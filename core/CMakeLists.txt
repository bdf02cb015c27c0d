npuref_library(core
  call.cpp convert.cpp dtype.cpp interruption.cpp memory.cpp output_memory.cpp parallel.cpp shape.cpp
  signature.cpp soc.cpp strided.cpp tensor.cpp
  PRIVATE fmt::fmt OpenMP::OpenMP_CXX)
target_compile_options(npuref_core PRIVATE -ftree-vectorize)

npuref_test(core call_test.cpp float_format_test.cpp memory_test.cpp parallel_test.cpp tensor_test.cpp LINK npuref::core)
