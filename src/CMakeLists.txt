find_package(JPEG REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)

# Host code is the same in every build. What differs is what stands behind gpu/driver.hpp.
set(host_sources
    core/error.cpp
    core/file.cpp
    core/format.cpp
    core/names.cpp
    core/orientation_tag.cpp
    core/thread_pool.cpp
    gpu/census.cpp
    gpu/output_pool.cpp
    gpu/pool.cpp
    gpu/staging.cpp
    gpu/stream.cpp
    gpu/workspace_pool.cpp
    pixel/fill_target.cpp
    pixel/target.cpp
    jpeg/decode/cpu.cpp
    jpeg/decode/plan.cpp
    jpeg/encode/cpu.cpp
    jpeg/libjpeg.cpp
    jpeg/parse/header.cpp
    jpeg/parse/segments.cpp
    jpeg/parse/tables.cpp
    png/decode/cpu.cpp
    png/encode/cpu.cpp
    png/parse/header.cpp
    png/reader.cpp
    pipeline/cpu_engine.cpp
    pipeline/cuda_engine.cpp
    pipeline/decode.cpp
    pipeline/info.cpp
    pipeline/item.cpp
    pipeline/storage.cpp
    api/context.cpp
    api/image.cpp)
set(kernel_sources
    gpu/gather.cu
    jpeg/decode/build_tables.cu
    jpeg/decode/compose.cu
    jpeg/decode/decode_pixels.cu
    jpeg/decode/decode_planes.cu
    jpeg/decode/guess_starts.cu
    jpeg/decode/index_blocks.cu
    jpeg/decode/repair_starts.cu
    jpeg/decode/stages.cpp
    jpeg/decode/unstuff.cu)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(TRANSFORM kernel_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(PIXRUSH_HOST_SOURCES ${host_sources} PARENT_SCOPE)
set(PIXRUSH_KERNEL_SOURCES ${kernel_sources} PARENT_SCOPE)

# For the project's own targets, which may include the private headers.
add_library(pixrush_internal INTERFACE)
target_include_directories(pixrush_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pixrush_internal INTERFACE PIXRUSH_VERSION="${PROJECT_VERSION}")
target_link_libraries(pixrush_internal INTERFACE JPEG::JPEG PNG::PNG ZLIB::ZLIB Threads::Threads)

add_library(pixrush_host OBJECT ${host_sources})
target_link_libraries(pixrush_host PRIVATE pixrush_internal)

if(PIXRUSH_HAS_CUDA)
  add_library(pixrush STATIC gpu/cuda_driver.cpp ${kernel_sources})
  target_link_libraries(pixrush PRIVATE CUDA::cudart_static)
else()
  add_library(pixrush STATIC api/without_cuda.cpp)
endif()
target_link_libraries(pixrush PRIVATE pixrush_host pixrush_internal)
target_include_directories(pixrush PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(pixrush INTERFACE cxx_std_20)
add_library(pixrush::pixrush ALIAS pixrush)
