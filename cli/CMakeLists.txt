require_package(CLI11 2)

find_sources(sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/(main.cpp|bench_main.cpp|bench/standard/[^/]+)$")
add_library(pixrush_cli OBJECT ${sources})
target_link_libraries(pixrush_cli PUBLIC pixrush_bench PRIVATE CLI11::CLI11)
compile_by_folder(pixrush_cli)
precompile_standard_headers(pixrush_cli)
# Parsing arguments takes no time, but optimising CLI11 does. -O0 is not used, since the linker
# would give the library this file's unoptimised copies of the templates that both use.
set_source_files_properties(run.cpp PROPERTIES COMPILE_OPTIONS -O1)

# The command without main() and without the library, so that each build of the library can link it.
add_library(pixrush_commands STATIC)
target_link_libraries(pixrush_commands PUBLIC pixrush_cli pixrush_bench pixrush_report)

add_executable(pixrush_command main.cpp)
target_link_libraries(pixrush_command PRIVATE pixrush_commands pixrush_static)
set_target_properties(pixrush_command PROPERTIES OUTPUT_NAME pixrush
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                 BUILD_RPATH "${PIXRUSH_NVJPEG_FOLDER}")

# `pixrush-bench` is the command with the benchmark's standard cases. It is not installed.
if(NOT SKBUILD)
  find_sources(sources bench/standard/*.cpp)
  add_library(pixrush_standard_bench STATIC ${sources})
  compile_by_folder(pixrush_standard_bench)
  target_link_libraries(pixrush_standard_bench PUBLIC pixrush_bench_cases pixrush_pictures
                                                      pixrush_commands)

  add_executable(pixrush-bench bench_main.cpp)
  target_link_libraries(pixrush-bench PRIVATE pixrush_standard_bench pixrush_static)
  set_target_properties(pixrush-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                 BUILD_RPATH "${PIXRUSH_NVJPEG_FOLDER}")
endif()
