# The kernels' tests use these calls too.
npuref_library(workloads workloads.cpp PUBLIC npuref::runtime PRIVATE fmt::fmt)

if(NPUREF_BUILD_BENCHMARKS)
  npuref_require(benchmark libbenchmark-dev benchmark)
  npuref_require(hwy libhwy-dev libhwy)
  add_executable(npuref_bench catalogue.cpp limits.cpp main.cpp)
  npuref_compile_options(npuref_bench)
  target_link_libraries(npuref_bench PRIVATE npuref::workloads benchmark::benchmark fmt::fmt hwy::hwy)
  set_target_properties(npuref_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()
