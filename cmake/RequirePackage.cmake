# find_package(... REQUIRED), with a message for someone who only ran `pip install`.
macro(require_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR
            "pixrush: the development files of ${name} are missing. On Debian or Ubuntu, run\n"
            "  apt install g++ python3-dev libjpeg-dev libpng-dev zlib1g-dev libcli11-dev "
            "libfmt-dev nlohmann-json3-dev\n")
  endif()
endmacro()
