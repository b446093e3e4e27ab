require_package(JPEG)
require_package(PNG 1.6)
require_package(ZLIB)
require_package(pugixml 1.11)
require_library(md md5.h)
find_package(Threads REQUIRED)

# Host code is the same in every build. What differs is what stands behind gpu/driver.hpp.
set(host_sources
    core/cpu_quota.cpp
    core/crew.cpp
    core/descriptor.cpp
    core/error.cpp
    core/file.cpp
    core/format.cpp
    core/names.cpp
    core/exif.cpp
    core/thread_pool.cpp
    core/time_limit.cpp
    core/views.cpp
    core/xmp.cpp
    gpu/architectures.cpp
    gpu/census.cpp
    gpu/energy_counters.cpp
    gpu/output_pool.cpp
    gpu/pool.cpp
    gpu/script.cpp
    gpu/staging.cpp
    gpu/stream.cpp
    gpu/transfer.cpp
    gpu/used_bits.cpp
    gpu/workspace_pool.cpp
    pixel/fill_target.cpp
    pixel/plane_views.cpp
    pixel/target.cpp
    jpeg/decode/check_scans.cpp
    jpeg/decode/cpu.cpp
    jpeg/decode/deep_cpu.cpp
    jpeg/decode/geometry.cpp
    jpeg/decode/host_blocks.cpp
    jpeg/decode/host_planes.cpp
    jpeg/decode/libjpeg_cpu.cpp
    jpeg/decode/libjpeg_source.cpp
    jpeg/decode/lossless_cpu.cpp
    jpeg/decode/plan.cpp
    jpeg/decode/prepare.cpp
    jpeg/decode/scan_reader.cpp
    jpeg/decode/verdict.cpp
    jpeg/encode/cpu.cpp
    jpeg/encode/head.cpp
    jpeg/encode/lossless_cpu.cpp
    jpeg/encode/original.cpp
    jpeg/encode/plan.cpp
    jpeg/encode/settings.cpp
    jpeg/extended_xmp.cpp
    jpeg/hardware/units.cpp
    jpeg/libjpeg.cpp
    jpeg/metadata_segments.cpp
    jpeg/parse/frame_finder.cpp
    jpeg/parse/header.cpp
    jpeg/parse/height.cpp
    jpeg/parse/scans.cpp
    jpeg/parse/segments.cpp
    jpeg/parse/shared_tables.cpp
    jpeg/parse/tables.cpp
    png/decode/cpu.cpp
    png/decode/plan.cpp
    png/decode/repacker.cpp
    png/decode/verdict.cpp
    png/encode/cpu.cpp
    png/encode/head.cpp
    png/encode/plan.cpp
    png/encode/settings.cpp
    png/parse/header.cpp
    png/reader.cpp
    png/text_chunk.cpp
    ops/host.cpp
    ops/blend/blender.cpp
    ops/blend/cpu.cpp
    ops/blend/fringe_cpu.cpp
    ops/blend/plan.cpp
    ops/blend/runs.cpp
    ops/color/converter.cpp
    ops/color/cpu.cpp
    ops/features/corners_cpu.cpp
    ops/features/finder.cpp
    ops/features/flow_cpu.cpp
    ops/features/follower.cpp
    ops/features/frames.cpp
    ops/features/update.cpp
    ops/filters/comparer.cpp
    ops/filters/cpu.cpp
    ops/filters/filter.cpp
    ops/filters/planner.cpp
    ops/filters/recipe.cpp
    ops/pyramid/cpu.cpp
    ops/pyramid/operators.cpp
    ops/pyramid/schedule.cpp
    ops/resize/byte_widener.cpp
    ops/resize/cpu.cpp
    ops/resize/float_widener.cpp
    ops/resize/halve.cpp
    ops/resize/plan.cpp
    ops/resize/recipe.cpp
    ops/resize/resizer.cpp
    ops/resize/stacker.cpp
    plan/choose.cpp
    plan/cost.cpp
    plan/engines.cpp
    plan/fit.cpp
    plan/forecast.cpp
    plan/job.cpp
    plan/profile.cpp
    plan/wording.cpp
    plan/work.cpp
    pipeline/batch_reader.cpp
    pipeline/carpool.cpp
    pipeline/copy.cpp
    pipeline/cpu_encoder.cpp
    pipeline/cpu_engine.cpp
    pipeline/cuda_encoder.cpp
    pipeline/cuda_engine.cpp
    pipeline/decode.cpp
    pipeline/depth_check.cpp
    pipeline/dispatcher.cpp
    pipeline/encode.cpp
    pipeline/file_format.cpp
    pipeline/hardware_engine.cpp
    pipeline/info.cpp
    pipeline/item.cpp
    pipeline/load.cpp
    pipeline/operation.cpp
    pipeline/own_scratch.cpp
    pipeline/placing.cpp
    pipeline/profile_cache.cpp
    pipeline/schedule.cpp
    pipeline/storage.cpp
    pipeline/stream_runner.cpp
    pipeline/tensors.cpp
    api/c_base.cpp
    api/c_codecs.cpp
    api/c_color.cpp
    api/c_expecting.cpp
    api/c_features.cpp
    api/c_filters.cpp
    api/c_loading.cpp
    api/c_operators.cpp
    api/c_pyramids.cpp
    api/c_resizing.cpp
    api/c_structs.cpp
    api/calibrate.cpp
    api/color.cpp
    api/context.cpp
    api/energy.cpp
    api/expect.cpp
    api/features.cpp
    api/filters.cpp
    api/image.cpp
    api/loader.cpp
    api/loading.cpp
    api/mjpeg.cpp
    api/pyramids.cpp
    api/resizing.cpp
    api/specimens.cpp
    api/trial.cpp)
set(kernel_sources
    gpu/gather.cu
    gpu/put.cu
    gpu/rearrange.cu
    gpu/or_samples.cu
    jpeg/decode/build_tables.cu
    jpeg/decode/compose.cu
    jpeg/decode/decode_differences.cu
    jpeg/decode/decode_pixels.cu
    jpeg/decode/decode_planes.cu
    jpeg/decode/fill_sheets.cu
    jpeg/decode/guess_starts.cu
    jpeg/decode/index_bands.cu
    jpeg/decode/index_blocks.cu
    jpeg/decode/predict_samples.cu
    jpeg/decode/repair_starts.cu
    jpeg/decode/unstuff.cu
    jpeg/decode/walk_refinements.cu
    png/decode/compose.cu
    png/decode/expand_tiles.cu
    png/decode/fill_from_window.cu
    png/decode/find_starts.cu
    png/decode/join_chunks.cu
    png/decode/link_chains.cu
    png/decode/measure_chains.cu
    png/decode/search_headers.cu
    png/decode/unfilter.cu
    png/decode/write_tokens.cu
    jpeg/encode/assemble_files.cu
    jpeg/encode/code_blocks.cu
    jpeg/encode/code_differences.cu
    jpeg/encode/optimize_tables.cu
    png/encode/assemble_files.cu
    png/encode/build_codes.cu
    png/encode/choose_filters.cu
    png/encode/find_matches.cu
    png/encode/pack_samples.cu
    png/encode/write_tiles.cu
    ops/blend/find_fringes.cu
    ops/blend/merge_layers.cu
    ops/blend/reduce_layers.cu
    ops/color/convert.cu
    ops/features/candidates.cu
    ops/features/flow.cu
    ops/features/pyramid.cu
    ops/features/roster.cu
    ops/features/select.cu
    ops/filters/measure_distances.cu
    ops/filters/multiply_bands.cu
    ops/filters/sum_gray_squares.cu
    ops/filters/sum_squares.cu
    ops/filters/sum_tiles.cu
    ops/pyramid/take_steps.cu
    ops/resize/mix_bytes.cu
    ops/resize/mix_floats.cu
    ops/resize/pad.cu
    ops/resize/stack.cu
    ops/resize/weigh.cu)
# Host code that starts kernels, and so is left out with them.
set(stage_sources jpeg/decode/stages.cpp png/decode/stages.cpp png/encode/stages.cpp)
foreach(sources host_sources kernel_sources stage_sources)
  list(TRANSFORM ${sources} PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
endforeach()
set(PIXRUSH_HOST_SOURCES ${host_sources} ${stage_sources} PARENT_SCOPE)
set(PIXRUSH_KERNEL_SOURCES ${kernel_sources} PARENT_SCOPE)

# For the project's own targets, which may include the private headers.
add_library(pixrush_internal INTERFACE)
target_include_directories(pixrush_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pixrush_internal INTERFACE PIXRUSH_VERSION="${PROJECT_VERSION}" ZLIB_CONST)
target_link_libraries(pixrush_internal INTERFACE JPEG::JPEG PNG::PNG ZLIB::ZLIB Threads::Threads
                                                 pugixml::pugixml pixrush_md ${CMAKE_DL_LIBS})

add_library(pixrush_host OBJECT ${host_sources})
target_link_libraries(pixrush_host PRIVATE pixrush_internal)
# Otherwise GCC vectorises no loop that clamps floats. No result changes.
target_compile_options(pixrush_host PRIVATE -fno-trapping-math)
# Host sources spend most of their time in system headers.
if(NOT CMAKE_UNITY_BUILD)
  set_target_properties(pixrush_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endif()

if(PIXRUSH_HAS_CUDA)
  group_kernels(kernel_units cu ${kernel_sources})
  add_library(pixrush_gpu OBJECT gpu/cuda_driver.cpp ${stage_sources} ${kernel_units})
  target_link_libraries(pixrush_gpu PRIVATE CUDA::cudart_static)
  set_source_files_properties(gpu/cuda_driver.cpp PROPERTIES COMPILE_DEFINITIONS
                              "PIXRUSH_ARCHITECTURES=\"${PIXRUSH_ARCHITECTURES}\"")
  if(PIXRUSH_NVJPEG_INCLUDE)
    target_sources(pixrush_gpu PRIVATE jpeg/hardware/nvjpeg_session.cpp)
    set_source_files_properties(jpeg/hardware/nvjpeg_session.cpp PROPERTIES COMPILE_OPTIONS
                                "-isystem;${PIXRUSH_NVJPEG_INCLUDE}")
  else()
    message(STATUS "pixrush: without nvjpeg.h, there is no hardware engine")
    target_sources(pixrush_gpu PRIVATE jpeg/hardware/without_nvjpeg.cpp)
  endif()
else()
  add_library(pixrush_gpu OBJECT api/without_cuda.cpp)
endif()
target_link_libraries(pixrush_gpu PRIVATE pixrush_internal)
set_target_properties(pixrush_gpu PROPERTIES UNITY_BUILD OFF)

# The project's own programs reach past the public interface, so they link this.
add_library(pixrush_static STATIC)
target_link_libraries(pixrush_static PRIVATE pixrush_host pixrush_gpu PUBLIC pixrush_internal)

add_library(pixrush SHARED)
add_library(pixrush::pixrush ALIAS pixrush)
target_link_libraries(pixrush PRIVATE pixrush_host pixrush_gpu)
target_include_directories(pixrush PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(pixrush INTERFACE cxx_std_20)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/api/exports.map)
target_link_options(pixrush PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
# The C interface only grows, so the soname stays.
set_target_properties(pixrush PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LINK_DEPENDS ${exports})
