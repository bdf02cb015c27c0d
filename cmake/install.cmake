include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/npuref")
write_basic_package_version_file(npuref-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/npuref-config.cmake "${PROJECT_BINARY_DIR}/npuref-config-version.cmake"
        DESTINATION "${package_dir}")

get_property(export_sets GLOBAL PROPERTY NPUREF_EXPORT_SETS)
list(REMOVE_DUPLICATES export_sets)
foreach(name IN LISTS export_sets)
  install(EXPORT npuref-${name} NAMESPACE npuref:: DESTINATION "${package_dir}")
endforeach()

# Installs the headers that users include, and those that these include in turn.
function(npuref_install_headers)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending header)
    if(NOT header IN_LIST done)
      list(APPEND done ${header})
      cmake_path(GET header PARENT_PATH folder)
      install(FILES ${header} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/npuref/${folder}")
      file(STRINGS ${header} includes REGEX "^#include \"npuref/")
      list(TRANSFORM includes REPLACE "^#include \"npuref/(.*)\"" "\\1")
      list(APPEND pending ${includes})
    endif()
  endwhile()
endfunction()

npuref_install_headers(runtime/ops.h runtime/c_api.h core/convert.h infer/schedule_context.h runtime/operators.h
                       reference/formula.h)
if(NPUREF_BUILD_TOOLS)
  npuref_install_headers(properties/port.h report/render.h io/case_file.h)
  # For a user's own operator and properties.
  npuref_install_headers(cases/causes/variants.h cases/drawing.h cases/generators.h cases/laws/runner.h cli/main.h
                         infer/checker.h properties/check.h properties/fuzz.h)
endif()
