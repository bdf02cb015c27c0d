npuref_library(zoo
  attention_update.cpp attention_worker_combine.cpp dynamic_mx_quant.cpp mhc_pre.cpp nsa_compress.cpp
  anti_mx_quant.cpp mhc_post.cpp mhc_pre_backward.cpp mhc_sinkhorn.cpp nsa_compress_grad.cpp rms_norm_dynamic_mx_quant.cpp
  style.cpp survey.cpp zoo.cpp
  PUBLIC npuref::judge
  PRIVATE npuref::io fmt::fmt)

add_executable(zoo_survey main.cpp)
npuref_compile_options(zoo_survey)
target_link_libraries(zoo_survey PRIVATE npuref::zoo npuref::io fmt::fmt)

npuref_test(zoo explanation_test.cpp layers_test.cpp zoo_test.cpp LINK npuref::zoo)
