npuref_library(runtime operators.cpp ops.cpp run.cpp token_window.cpp
  PUBLIC npuref::cases npuref::infer npuref::kernels npuref::reference
  PRIVATE fmt::fmt)

npuref_test(runtime layers_test.cpp ops_test.cpp LINK npuref::runtime OpenMP::OpenMP_CXX)

add_subdirectory(aclnn)

find_path(NPUREF_DLPACK_DIR dlpack/dlpack.h)
if(NOT NPUREF_DLPACK_DIR AND PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  npuref_missing(DLPack libdlpack-dev dlpack)
elseif(NOT NPUREF_DLPACK_DIR)
  return()
endif()

# A fuzzer links these itself, so as to be one self-contained program.
add_library(npuref_c_objects OBJECT c_api.cpp dlpack_tensor.cpp)
set_target_properties(npuref_c_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
npuref_compile_options(npuref_c_objects)
target_include_directories(npuref_c_objects SYSTEM PUBLIC "${NPUREF_DLPACK_DIR}")
target_link_libraries(npuref_c_objects PRIVATE npuref::runtime fmt::fmt)

# Shared, so that a C program links it without knowing of C++, OpenMP or Highway.
add_library(npuref_c SHARED)
add_library(npuref::c ALIAS npuref_c)
set_target_properties(npuref_c PROPERTIES EXPORT_NAME c OUTPUT_NAME npuref SOVERSION 0)
target_include_directories(npuref_c SYSTEM INTERFACE "${NPUREF_DLPACK_DIR}" "$<BUILD_INTERFACE:${NPUREF_INCLUDE_DIR}>")
target_link_libraries(npuref_c PRIVATE npuref_c_objects)
npuref_export(npuref_c c)

npuref_test(c_api c_api_test.cpp LINK npuref::c)
