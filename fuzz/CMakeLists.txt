npuref_library(fuzz
  c_api.cpp
  inference.cpp
  parsers.cpp
  schedule_context.cpp
  targets.cpp
  PUBLIC npuref::io npuref::properties npuref::report npuref::ttk fmt::fmt
  PRIVATE npuref_c_objects)

add_executable(make_corpus make_corpus.cpp)
target_link_libraries(make_corpus PRIVATE npuref::fuzz)

npuref_test(corpus corpus_test.cpp LINK npuref::fuzz)
set_source_files_properties(corpus_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NPUREF_CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

if(NOT NPUREF_BUILD_FUZZERS)
  return()
endif()

# OSS-Fuzz and ClusterFuzzLite name their engine here, and instrument through CXXFLAGS.
set(engine "$ENV{LIB_FUZZING_ENGINE}")
if(NOT engine)
  set(engine -fsanitize=fuzzer)
endif()
file(GLOB names RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/corpus" corpus/*)
list(APPEND names ${NPUREF_OPERATORS})
list(REMOVE_DUPLICATES names)
foreach(name IN LISTS names)
  add_executable(fuzz_${name} entry.cpp)
  target_compile_definitions(fuzz_${name} PRIVATE NPUREF_FUZZ_TARGET="${name}")
  target_link_libraries(fuzz_${name} PRIVATE npuref::fuzz ${engine})
endforeach()
