# The functions in this file fail with a message that suits someone who only ran `pip install`.
function(report_missing_package name)
  message(FATAL_ERROR
          "pixrush: the development files of ${name} are missing. On Debian or Ubuntu, run\n"
          "  apt install g++ python3-dev libjpeg-dev libpng-dev zlib1g-dev libpugixml-dev "
          "libmd-dev liblcms2-dev libcli11-dev libfmt-dev nlohmann-json3-dev\n")
endfunction()

# Works like find_package(... REQUIRED).
macro(require_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    report_missing_package(${name})
  endif()
endmacro()

# Finds a library that installs no CMake package, and defines the target pixrush_<name>.
function(require_library name header)
  find_path(PIXRUSH_${name}_INCLUDE ${header})
  find_library(PIXRUSH_${name}_LIBRARY ${name})
  if(NOT PIXRUSH_${name}_INCLUDE OR NOT PIXRUSH_${name}_LIBRARY)
    report_missing_package(lib${name})
  endif()
  add_library(pixrush_${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(pixrush_${name} PROPERTIES IMPORTED_LOCATION ${PIXRUSH_${name}_LIBRARY}
                        INTERFACE_INCLUDE_DIRECTORIES ${PIXRUSH_${name}_INCLUDE})
endfunction()
