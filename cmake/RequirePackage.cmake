# The functions in this file fail with a message that suits someone who only ran `pip install`.
function(report_missing_package name)
  message(FATAL_ERROR
          "pixrush: the development files of ${name} are missing. On Debian or Ubuntu, run\n"
          "  apt install g++ python3-dev libjpeg-dev libpng-dev zlib1g-dev libpugixml-dev "
          "libmd-dev liblcms2-dev libcli11-dev libfmt-dev nlohmann-json3-dev\n"
          "For the formats that a build may lack, also run\n"
          "  apt install pkg-config libwebp-dev libtiff-dev libopenjp2-7-dev libcharls-dev "
          "libavif-dev libgif-dev\n")
endfunction()

# Works like find_package(... REQUIRED).
macro(require_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    report_missing_package(${name})
  endif()
endmacro()

# Finds the libraries of a format that a build may lack, through pkg-config. If one is missing, all
# sources of the format's folder but codec.cpp are removed from the list `host_sources`.
function(optional_format folder)
  string(TOUPPER ${folder} name)
  option(PIXRUSH_${name} "Read ${folder} files if the library is installed" ON)
  set(found 0)
  if(PIXRUSH_${name} AND PKG_CONFIG_FOUND)
    pkg_check_modules(PIXRUSH_${name}_PACKAGE QUIET IMPORTED_TARGET GLOBAL ${ARGN})
    if(PIXRUSH_${name}_PACKAGE_FOUND)
      set(found 1)
      list(GET PIXRUSH_${name}_PACKAGE_LIBRARIES 0 library)
      set(archive ${PIXRUSH_STATIC_LIBRARIES}/lib${library}.a)
      if(PIXRUSH_STATIC_LIBRARIES AND EXISTS ${archive})
        set_target_properties(PkgConfig::PIXRUSH_${name}_PACKAGE PROPERTIES INTERFACE_LINK_LIBRARIES
                              ${archive})
      endif()
      target_link_libraries(pixrush_internal INTERFACE PkgConfig::PIXRUSH_${name}_PACKAGE)
    endif()
  endif()
  target_compile_definitions(pixrush_internal INTERFACE PIXRUSH_HAS_${name}=${found})
  if(NOT found)
    if(PIXRUSH_${name})
      list(JOIN ARGN ", " packages)
      message(WARNING "pixrush: this build does not read ${folder} files, since pkg-config is "
                      "missing or does not find ${packages}")
    endif()
    list(FILTER host_sources EXCLUDE REGEX "/formats/${folder}/")
    set(host_sources ${host_sources} ${CMAKE_CURRENT_SOURCE_DIR}/formats/${folder}/codec.cpp
        PARENT_SCOPE)
  endif()
endfunction()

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
