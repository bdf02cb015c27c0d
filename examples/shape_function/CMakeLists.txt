# `npuref check --infer` compiles these files for itself. This builds them as libFuzzer programs.
set(fold_windows sound/fold_windows/op_host/fold_windows_infershape.cpp sound/fold_windows/op_host/fold_windows_def.cpp)
if(NPUREF_BUILD_FUZZERS)
  npuref_add_shape_fuzzer(fuzz_fold_windows ${fold_windows})
  npuref_add_shape_fuzzer(fuzz_sound_mx_quant sound/dynamic_mx_quant_infershape.cpp)
  npuref_add_shape_fuzzer(fuzz_faulty_nsa_compress faulty/nsa_compress_infershape.cpp)
  if(NPUREF_BUILD_TESTS)
    foreach(name IN ITEMS fuzz_fold_windows fuzz_sound_mx_quant fuzz_faulty_nsa_compress)
      add_test(NAME ${name} COMMAND ${name} -runs=5000 -seed=1)
    endforeach()
    set_tests_properties(fuzz_faulty_nsa_compress PROPERTIES PASS_REGULAR_EXPRESSION "replay: npuref check --infer")
  endif()
else()  # for the linter
  add_library(shape_function_examples OBJECT EXCLUDE_FROM_ALL
    ${fold_windows} sound/dynamic_mx_quant_infershape.cpp faulty/nsa_compress_infershape.cpp)
  target_link_libraries(shape_function_examples PRIVATE npuref::cann_host)
endif()
