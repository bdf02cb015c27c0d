# The kernels' tests use these calls too.
npuref_library(workloads workloads.cpp PUBLIC npuref::runtime PRIVATE fmt::fmt)

if(NPUREF_BUILD_BENCHMARKS)
  npuref_require(benchmark libbenchmark-dev benchmark)
  npuref_require(hwy libhwy-dev libhwy)
  add_executable(npuref_bench catalogue.cpp limits.cpp main.cpp)
  npuref_compile_options(npuref_bench)
  target_link_libraries(npuref_bench PRIVATE npuref::workloads benchmark::benchmark fmt::fmt hwy::hwy)
  add_executable(aclnn_overhead aclnn_overhead.cpp)
  npuref_compile_options(aclnn_overhead)
  target_link_libraries(aclnn_overhead PRIVATE npuref::aclnn npuref::runtime benchmark::benchmark)
  set_target_properties(npuref_bench aclnn_overhead PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()
