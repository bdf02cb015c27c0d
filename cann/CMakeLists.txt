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
  cache.cpp changes.cpp compiler.cpp host_process.cpp includes.cpp kit.cpp program.cpp repository.cpp revision.cpp
  source_text.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/kit_files.cpp"
  PUBLIC npuref::core npuref::io
  PRIVATE fmt::fmt)

# The host within this build, for tests and fuzzers that call shape functions in their own process. What
# links it sees the stand-in headers.
npuref_library(cann_host
  host/context.cpp host/definition.cpp host/helpers.cpp host/invoke.cpp host/prototype.cpp host/registry.cpp
  host/shape.cpp host/text.cpp)
foreach(folder IN ITEMS standin standin/exe_graph standin/op_common standin/op_common/op_host)
  target_include_directories(npuref_cann_host PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${folder}>"
                                                     "$<INSTALL_INTERFACE:${CMAKE_INSTALL_DATADIR}/npuref/cann/${folder}>")
endforeach()

# Only users' compilers build the server; this target is for the linter.
add_library(npuref_cann_server OBJECT EXCLUDE_FROM_ALL host/server.cpp)
npuref_compile_options(npuref_cann_server)
target_link_libraries(npuref_cann_server PRIVATE npuref::cann_host)

npuref_test(cann discovery_test.cpp standin_test.cpp LINK npuref::cann npuref::cann_host)
