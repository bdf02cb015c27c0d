# Stops with the command that installs what is missing.
function(npuref_missing what apt conda)
  file(STRINGS "${PROJECT_SOURCE_DIR}/scripts/packages.txt" everything REGEX "^(build|python) ")
  list(TRANSFORM everything REPLACE "^[a-z]+ (.*)" "\\1")
  list(JOIN everything " " everything)
  message(FATAL_ERROR "npuref needs ${what}. Install it with one of:\n"
                      "  sudo apt-get install ${apt}\n"
                      "  conda install -c conda-forge ${conda}\n"
                      "Or install all that npuref needs, from environment.yml or with:\n"
                      "  sudo apt-get install ${everything}\n")
endfunction()

# npuref_require(PACKAGE DEBIAN_NAME CONDA_NAME [find_package arguments...])
macro(npuref_require package apt conda)
  find_package(${package} QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    npuref_missing(${package} ${apt} ${conda})
  endif()
endmacro()
