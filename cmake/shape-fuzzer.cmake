# npuref_add_shape_fuzzer(NAME SOURCES...) makes a libFuzzer program of CANN shape functions. The sources are
# the *_infershape.cpp, its *_def.cpp unless npuref has the operator, and whatever else they need.
function(npuref_add_shape_fuzzer name)
  add_executable(${name} ${ARGN})
  # OSS-Fuzz and ClusterFuzzLite name their engine here, and instrument through CXXFLAGS.
  set(engine "$ENV{LIB_FUZZING_ENGINE}")
  if(NOT engine)
    set(engine -fsanitize=fuzzer,address,undefined)
    target_compile_options(${name} PRIVATE ${engine} -fno-sanitize=vptr,alignment -fno-sanitize-recover=all -g)
  endif()
  target_link_options(${name} PRIVATE LINKER:--undefined=LLVMFuzzerTestOneInput)
  target_link_libraries(${name} PRIVATE npuref::shape_fuzz npuref::cann_host ${engine})
endfunction()
