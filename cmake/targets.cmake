# Sources include each other as "npuref/FOLDER/file.h", which is also how the headers are installed.
set(NPUREF_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${NPUREF_INCLUDE_DIR}/npuref")

# The built-in operators, in snake case, as the registry lists them.
set(npuref_registry "${PROJECT_SOURCE_DIR}/runtime/operators.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${npuref_registry}")
file(READ "${npuref_registry}" npuref_registry)
string(REGEX MATCHALL "OPERATOR\\([a-z0-9_]+," NPUREF_OPERATORS "${npuref_registry}")
list(TRANSFORM NPUREF_OPERATORS REPLACE "OPERATOR\\((.*)," "\\1")

# Sets `result` to the operators' files that exist in these folders.
function(npuref_operator_sources result)
  set(sources "")
  foreach(folder IN LISTS ARGN)
    foreach(op IN LISTS NPUREF_OPERATORS)
      if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/${op}.cpp")
        list(APPEND sources ${folder}/${op}.cpp)
      endif()
    endforeach()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Highway includes a file again for each instruction set, so such a file is compiled alone.
function(npuref_set_highway_files_apart target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} repeats REGEX "hwy/foreach_target.h")
    if(repeats)
      set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()
  endforeach()
endfunction()

function(npuref_compile_options target)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE folder)
  string(REGEX REPLACE "/.*" "" folder "${folder}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${NPUREF_INCLUDE_DIR}/npuref/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${NPUREF_INCLUDE_DIR}>")
  target_compile_features(${target} PUBLIC cxx_std_20)
  # Bit-exact operators forbid fusing a multiply with an add behind our back.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra -Wno-missing-field-initializers)
  # Nothing reads errno or floating-point traps after arithmetic, and they keep loops from being vectorised.
  target_compile_options(${target} PRIVATE -fopenmp-simd -fno-math-errno -fno-trapping-math
                                           "$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed;-Wno-bitwise-instead-of-logical>")
  # Most of a file's time goes to headers and templates that its neighbours need too.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${NPUREF_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # GCC collects its garbage from 128 MB on, which takes a tenth of the time and frees little.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=786432>)
  # These folders loop over no elements.
  if(folder MATCHES "^(cann|cli|fuzz|properties|report)$")
    target_compile_options(${target} PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
  endif()
  if(NPUREF_BUILD_FUZZERS AND NOT DEFINED ENV{LIB_FUZZING_ENGINE})
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    # Tracing comparisons helps a fuzzer through a parser or a rule; in loops over elements it only costs time.
    if(NOT folder MATCHES "^(infer|io|ttk)$")
      target_compile_options(${target} PRIVATE -fno-sanitize-coverage=trace-cmp)
    endif()
  endif()
endfunction()

# Installs a library as part of an export set; npuref-config.cmake loads each set whose needs are met.
function(npuref_export target set)
  if(PROJECT_IS_TOP_LEVEL)
    install(TARGETS ${target} EXPORT npuref-${set} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
    set_property(GLOBAL APPEND PROPERTY NPUREF_EXPORT_SETS ${set})
  endif()
endfunction()

# npuref_library(NAME SOURCES... [PUBLIC deps...] [PRIVATE deps...]) defines npuref::NAME.
function(npuref_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  add_library(npuref_${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  add_library(npuref::${name} ALIAS npuref_${name})
  set_target_properties(npuref_${name} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON
                                                  CXX_VISIBILITY_PRESET hidden)
  npuref_compile_options(npuref_${name})
  # Users of the installed libraries need none of these header-only ones.
  list(TRANSFORM arg_PRIVATE REPLACE "^(CLI11|Eigen3|nlohmann_json)::.*" "$<BUILD_INTERFACE:\\0>")
  target_link_libraries(npuref_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(name MATCHES "^(core|infer|kernels|reference|cases|runtime)$")
    npuref_export(npuref_${name} runtime)
  elseif(name MATCHES "^(cli|operator_folder|ttk)$")
    npuref_export(npuref_${name} cli)
  elseif(NOT name MATCHES "^(fuzz|workloads|zoo)$")
    npuref_export(npuref_${name} tools)
  endif()
endfunction()

# npuref_test(NAME SOURCES... LINK deps...) defines the GoogleTest program NAME_test.
function(npuref_test name)
  if(NOT NPUREF_BUILD_TESTS)
    return()
  endif()
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LINK")
  add_executable(${name}_test ${arg_UNPARSED_ARGUMENTS})
  npuref_compile_options(${name}_test)
  # Optimising test bodies doubles their compile time; the work is in the libraries.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} fmt::fmt GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test)
  # Tests run side by side, where spinning OpenMP workers would starve each other.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# Gives the test NAME a Python with NumPy (the module's, scripts/test's or the system's), the example of a CANN
# folder, and a directory to compile it in.
function(npuref_test_runs_goldens name)
  if(NPUREF_BUILD_TESTS)
    get_filename_component(chosen "${Python_EXECUTABLE}" DIRECTORY)
    find_program(python python3 HINTS "${chosen}" "${PROJECT_SOURCE_DIR}/build/venv/bin" NO_CACHE)
    target_compile_definitions(${name}_test PRIVATE NPUREF_TEST_PYTHON="${python}"
      NPUREF_EXAMPLE_FOLDER="${PROJECT_SOURCE_DIR}/examples/cann/window_mean"
      NPUREF_GOLDEN_SCRATCH="${CMAKE_CURRENT_BINARY_DIR}")
  endif()
endfunction()
