# find_package(npuref) gives:
#   npuref::c           the C API, a shared library
#   npuref::aclnn       CANN's acl and aclnn functions, a shared library
#   npuref::runtime     the C++ API, if the project has enabled C++
#   npuref::properties  checks of a port for the project's own tests, if RapidCheck and pugixml are installed
#   npuref::cli         the command line for the project's own operators, if OpenSSL is installed too
#   npuref_add_shape_fuzzer(), with npuref::properties
# Name them as COMPONENTS to make them required.
include(CMakeFindDependencyMacro)

include("${CMAKE_CURRENT_LIST_DIR}/npuref-c.cmake" OPTIONAL)

if(CMAKE_CXX_COMPILER_LOADED)
  find_dependency(fmt)
  find_dependency(hwy)
  find_dependency(OpenMP COMPONENTS CXX)
  include("${CMAKE_CURRENT_LIST_DIR}/npuref-runtime.cmake")

  find_package(pugixml QUIET)
  find_package(rapidcheck QUIET)
  find_package(Threads QUIET)
  if(pugixml_FOUND AND rapidcheck_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/npuref-tools.cmake" OPTIONAL)
    include("${CMAKE_CURRENT_LIST_DIR}/shape-fuzzer.cmake" OPTIONAL)
    find_package(OpenSSL QUIET COMPONENTS Crypto)
    if(OpenSSL_FOUND)
      include("${CMAKE_CURRENT_LIST_DIR}/npuref-cli.cmake" OPTIONAL)
    endif()
  endif()
endif()

foreach(npuref_component IN LISTS npuref_FIND_COMPONENTS)
  if(npuref_FIND_REQUIRED_${npuref_component} AND NOT TARGET npuref::${npuref_component})
    set(npuref_FOUND FALSE)
    set(npuref_NOT_FOUND_MESSAGE "There is no npuref::${npuref_component}; see the top of that file.")
  endif()
endforeach()
