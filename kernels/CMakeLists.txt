npuref_require(hwy libhwy-dev libhwy)

npuref_operator_sources(operators .)
npuref_library(kernels ${operators}
  mx_encode.cpp projection.cpp row_sum.cpp shard_weights.cpp targets.cpp tiles.cpp
  PUBLIC npuref::core PRIVATE hwy::hwy)
npuref_set_highway_files_apart(npuref_kernels)

npuref_test(kernels kernels_test.cpp mx_encode_test.cpp LINK npuref::judge npuref::workloads)

# Needs 9 GB of memory.
npuref_test(large large_test.cpp LINK npuref::judge npuref::workloads)
if(NPUREF_BUILD_TESTS)
  set_tests_properties(large PROPERTIES LABELS slow)
endif()
