find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.cpp)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

# The command is in the module too, so that a wheel holds the kernels once. The bindings are
# optimised for speed, since they are a large part of a small call.
function(add_core_module target library)
  nanobind_add_module(${target} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN pixrush
                      ${native_sources})
  target_link_libraries(${target} PRIVATE pixrush_commands ${library})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports}
                                        LINKER:--wrap=__gxx_personality_v0) # See exit_guard.cpp.
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _core UNITY_BUILD ON)
endfunction()

add_core_module(pixrush_core pixrush_static)
# Warnings in nanobind's own library are not this project's to fix.
get_directory_property(targets BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX ^nanobind)
target_compile_options(${targets} PRIVATE -w)

# The module is imported by itself, so that generating its stub needs neither the package nor NumPy.
set(stub ${CMAKE_CURRENT_BINARY_DIR}/real/pixrush/_core.pyi)
nanobind_add_stub(pixrush_core_stub MODULE _core OUTPUT ${stub}
                  PYTHON_PATH $<TARGET_FILE_DIR:pixrush_core> DEPENDS pixrush_core)

if(SKBUILD)
  install(TARGETS pixrush_core DESTINATION pixrush)
  install(FILES ${stub} DESTINATION pixrush)
  # The licences of the libraries that are built in, or that `make wheel` bundles. It refuses to
  # bundle any other library, so none under the GPL may be added here.
  set(packages libcli11-dev nlohmann-json3-dev libjpeg-turbo8)
  foreach(library jpeg png16 fmt pugixml md lcms2 webp webpdemux webpmux sharpyuv tiff lerc deflate
                  lzma zstd openjp2 charls avif dav1d yuv gif)
    list(APPEND packages lib${library}[0-9]* lib${library}-[0-9]*)
  endforeach()
  list(TRANSFORM packages REPLACE ".+" "/usr/share/doc/\\0/copyright")
  file(GLOB notices RELATIVE /usr/share/doc ${packages})
  foreach(notice IN LISTS notices)
    cmake_path(GET notice PARENT_PATH package)
    file(REAL_PATH /usr/share/doc/${notice} notice)
    install(FILES ${notice} DESTINATION pixrush/notices RENAME ${package}.txt)
  endforeach()
  # Debian's notices only refer to this text.
  install(FILES /usr/share/common-licenses/Apache-2.0 DESTINATION pixrush/notices OPTIONAL)
  return()
endif()

# The build folder holds two packages for the tests: the real one, and one on the GPU emulator.
add_core_module(pixrush_core_emulated pixrush_emulated)
target_compile_options(pixrush_core_emulated PRIVATE -fsanitize=address -O0)
file(GLOB python_files CONFIGURE_DEPENDS pixrush/*.*)
function(place_package target folder)
  set(package ${CMAKE_CURRENT_BINARY_DIR}/${folder}/pixrush)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB placed ${package}/*)
  foreach(file IN LISTS placed)
    if(IS_SYMLINK ${file})
      file(REMOVE ${file}) # Its source may have been deleted or renamed.
    endif()
  endforeach()
  foreach(file IN LISTS python_files)
    get_filename_component(name ${file} NAME)
    file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
  endforeach()
endfunction()
place_package(pixrush_core real)
place_package(pixrush_core_emulated emulated)
