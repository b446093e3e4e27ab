find_package(CLI11 2 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

add_library(pixrush_cli OBJECT bench.cpp console.cpp convert.cpp info.cpp inputs.cpp main.cpp
                               output_file.cpp recipe.cpp)
target_link_libraries(pixrush_cli PUBLIC pixrush_bench PRIVATE CLI11::CLI11)
# Parsing arguments takes no time, and optimising the parser takes long.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(pixrush_command)
target_link_libraries(pixrush_command PRIVATE pixrush_cli pixrush_bench pixrush_pictures pixrush)
set_target_properties(pixrush_command PROPERTIES OUTPUT_NAME pixrush
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
