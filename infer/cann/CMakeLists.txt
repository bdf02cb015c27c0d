# The kit (stand-in headers and host sources) is compiled on the user's machine. It travels inside the
# executable, so that a copy of npuref works from anywhere.
file(GLOB_RECURSE kit_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" standin/*.h host/*.h host/*.cpp)
add_custom_command(
  OUTPUT kit_files.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${CMAKE_CURRENT_SOURCE_DIR}" "-DFILES=${kit_files}" -DOUTPUT=kit_files.cpp
          -P "${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake"
  DEPENDS embed.cmake ${kit_files}
  VERBATIM)
install(DIRECTORY standin host DESTINATION "${CMAKE_INSTALL_DATADIR}/npuref/cann")

npuref_library(cann
  cache.cpp compiler.cpp host_process.cpp includes.cpp kit.cpp program.cpp repository.cpp source_text.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/kit_files.cpp"
  PUBLIC npuref::core npuref::system
  PRIVATE fmt::fmt)

# What a user's sources need in order to compile against the stand-in.
add_library(npuref_cann_standin INTERFACE)
foreach(folder IN ITEMS . exe_graph op_common op_common/op_host)
  target_include_directories(npuref_cann_standin INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}/standin/${folder}")
endforeach()

# The host within this build, for tests and fuzzers that call shape functions in their own process.
add_library(npuref_cann_host OBJECT EXCLUDE_FROM_ALL
  host/context.cpp host/definition.cpp host/helpers.cpp host/invoke.cpp host/prototype.cpp host/registry.cpp
  host/shape.cpp host/text.cpp)
add_library(npuref_cann_server OBJECT EXCLUDE_FROM_ALL host/server.cpp)
foreach(target IN ITEMS npuref_cann_host npuref_cann_server)
  npuref_compile_options(${target})
  target_link_libraries(${target} PUBLIC npuref_cann_standin)
endforeach()
