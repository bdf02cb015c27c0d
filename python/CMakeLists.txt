npuref_require(Python python3-dev python 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(npuref_python NOMINSIZE NB_SUPPRESS_WARNINGS
  array.cpp bound_call.cpp define.cpp judging.cpp module.cpp port.cpp token_window.cpp)
npuref_compile_options(npuref_python)
target_compile_definitions(npuref_python PRIVATE NPUREF_VERSION="${PROJECT_VERSION}")
target_link_libraries(npuref_python PRIVATE npuref::cli npuref::golden npuref::io npuref::properties fmt::fmt)

# With PYTHONPATH=BUILD/python, the package can be imported from the build tree.
set(package "${CMAKE_CURRENT_BINARY_DIR}/npuref")
set_target_properties(npuref_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
if(IS_SYMLINK "${package}/ttk")  # from an older build; links made through it would replace the sources
  file(REMOVE "${package}/ttk")
endif()
file(MAKE_DIRECTORY "${package}/bin" "${package}/torch_npu" "${package}/ttk")
file(CREATE_LINK "${PROJECT_BINARY_DIR}/npuref" "${package}/bin/npuref" SYMBOLIC)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/npuref" npuref/*.py npuref/*/*.py)
foreach(source IN LISTS sources)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/npuref/${source}" "${package}/${source}" SYMBOLIC)
endforeach()
add_custom_command(TARGET npuref_python POST_BUILD BYPRODUCTS "${package}/ttk/golden.py" VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_append:${package}"
          "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/write_ttk_plugin.py" "${package}/ttk/golden.py")

if(SKBUILD)
  install(TARGETS npuref_python DESTINATION npuref COMPONENT python)
  install(FILES "${package}/ttk/golden.py" DESTINATION npuref/ttk COMPONENT python)
  install(TARGETS npuref DESTINATION npuref/bin COMPONENT python)
endif()

if(NPUREF_BUILD_TESTS)
  # Those that need torch run wherever it is installed.
  add_test(NAME python COMMAND "${Python_EXECUTABLE}" -m pytest -q "${CMAKE_CURRENT_SOURCE_DIR}/tests"
                               "${PROJECT_SOURCE_DIR}/examples/python")
  set_tests_properties(python PROPERTIES
    ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};NPUREF_BUILD_DIR=${PROJECT_BINARY_DIR};OMP_WAIT_POLICY=passive")
  add_test(NAME golden_zoo COMMAND "${Python_EXECUTABLE}" -m golden_zoo --seeds 2 --no-rivals
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/tests")
  set_tests_properties(golden_zoo PROPERTIES LABELS slow SKIP_REGULAR_EXPRESSION "No module named 'torch'"
    ENVIRONMENT "PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR};OMP_NUM_THREADS=1")
endif()
