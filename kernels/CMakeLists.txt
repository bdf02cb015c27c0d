npuref_require(hwy libhwy-dev libhwy)

npuref_library(kernels
  attention_update.cpp attention_worker_combine.cpp dynamic_mx_quant.cpp mhc_pre.cpp nsa_compress.cpp
  mx_encode.cpp projection.cpp row_sum.cpp shard_weights.cpp targets.cpp tiles.cpp
  PUBLIC npuref::core PRIVATE hwy::hwy)

npuref_test(kernels kernels_test.cpp mx_encode_test.cpp LINK npuref::verify npuref::workloads)
