require_package(CLI11 2)
require_library(lcms2 lcms2.h)

set(metadata_sources
    metadata/carry.cpp
    metadata/colors.cpp
    metadata/embedded_pictures.cpp
    metadata/exif_edits.cpp
    metadata/file_metadata.cpp
    metadata/jpeg_metadata.cpp
    metadata/jpeg_outline.cpp
    metadata/photoshop.cpp
    metadata/png_metadata.cpp
    metadata/trailer.cpp
    metadata/xmp_edits.cpp)
set(PIXRUSH_METADATA_SOURCES ${metadata_sources} PARENT_SCOPE)

add_library(pixrush_cli OBJECT
            bench.cpp
            bench_convert.cpp
            blend.cpp
            console.cpp
            conversion_plan.cpp
            convert.cpp
            converter.cpp
            edits.cpp
            expect.cpp
            file_access.cpp
            file_names.cpp
            frame_reader.cpp
            info.cpp
            input_file.cpp
            input_tree.cpp
            inputs.cpp
            kernel_text.cpp
            name_clashes.cpp
            npy.cpp
            output_arguments.cpp
            output_file.cpp
            recipe.cpp
            run.cpp
            screening.cpp
            signals.cpp
            start_up.cpp
            task.cpp
            text.cpp
            track.cpp
            trails.cpp
            values.cpp
            worker.cpp
            ${metadata_sources})
target_link_libraries(pixrush_cli PUBLIC pixrush_bench pixrush_lcms2 PRIVATE CLI11::CLI11)
set_target_properties(pixrush_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 14)
# Parsing arguments takes no time, and optimising the parser takes long. Not -O0, since the linker
# would give the library this file's copies of their common templates.
set_source_files_properties(run.cpp PROPERTIES COMPILE_OPTIONS -O1)

# The command, but for main() and the library behind it.
add_library(pixrush_commands STATIC)
target_link_libraries(pixrush_commands PUBLIC pixrush_cli pixrush_bench pixrush_pictures pixrush_report)

add_executable(pixrush_command main.cpp)
target_link_libraries(pixrush_command PRIVATE pixrush_commands pixrush_static)
set_target_properties(pixrush_command PROPERTIES OUTPUT_NAME pixrush
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                                 BUILD_RPATH "${PIXRUSH_NVJPEG_FOLDER}")
