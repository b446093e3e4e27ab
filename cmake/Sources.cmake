# Functions that find and compile the sources. No source is listed by name, so a new file or folder
# needs no change to the build. Most of a source's compile time goes into headers, so the sources of
# one folder are compiled as one translation unit.

# Lists in `result` the files that match the patterns, in this folder and below.
function(find_sources result)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to the name of the translation unit for a source's folder, such as src_ops_resize.
function(unit_of result source)
  cmake_path(ABSOLUTE_PATH source)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
  string(MAKE_C_IDENTIFIER ${folder} unit)
  set(${result} ${unit} PARENT_SCOPE)
endfunction()

# Makes a unity build of a target's C++ sources, with a unit for each folder. With COARSE, the
# subfolders of each of the library's layers share a unit. Those compile sooner from scratch.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    unit_of(unit ${source})
    if(ARGN STREQUAL COARSE)
      string(REGEX REPLACE "^(src_(formats|ops|gpu|pipeline)).*" "\\1" unit ${unit})
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()

# Writes a unity file for each folder of kernels, and lists the files in `result`. CMake has unity
# builds for CUDA only from 3.31 on. The extension selects the compiler: cu is for nvcc, and cpp for
# the emulator.
function(write_kernel_units result extension)
  set(units "")
  foreach(source IN LISTS ARGN)
    unit_of(unit ${source})
    list(APPEND units ${unit})
    string(APPEND text_${unit} "#include \"${source}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  set(files "")
  foreach(unit IN LISTS units)
    list(APPEND files ${CMAKE_CURRENT_BINARY_DIR}/kernels/${unit}.${extension})
    file(CONFIGURE OUTPUT kernels/${unit}.${extension} CONTENT "${text_${unit}}")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Precompiles the standard headers that nearly every unit reads, for a target of many units.
function(precompile_standard_headers target)
  set(headers algorithm array atomic chrono cmath condition_variable deque filesystem functional
              future map memory mutex numeric optional ranges span sstream string thread vector)
  list(TRANSFORM headers REPLACE ".+" "$<$<COMPILE_LANGUAGE:CXX>:<\\0$<ANGLE-R>>")
  target_precompile_headers(${target} PRIVATE ${headers} ${ARGN})
endfunction()
