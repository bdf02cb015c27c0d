npuref_require(hwy libhwy-dev libhwy)

npuref_library(kernels
  attention_update.cpp attention_worker_combine.cpp dynamic_mx_quant.cpp mhc_pre.cpp nsa_compress.cpp
  mx_encode.cpp projection.cpp row_sum.cpp shard_weights.cpp targets.cpp tiles.cpp
  PUBLIC npuref::core PRIVATE hwy::hwy)

npuref_test(kernels kernels_test.cpp mx_encode_test.cpp LINK npuref::verify npuref::workloads)

# Needs 9 GB of memory.
npuref_test(large large_test.cpp LINK npuref::verify npuref::workloads)
if(NPUREF_BUILD_TESTS)
  set_tests_properties(large PROPERTIES LABELS slow)
endif()
