require_package(JPEG)
require_package(PNG 1.6)
require_package(ZLIB)
require_package(pugixml 1.11)
require_library(md md5.h)
require_library(lcms2 lcms2.h)
find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

# Host code is the same in every build, except for the CUDA driver and the nvJPEG session.
find_sources(host_sources *.cpp)
list(FILTER host_sources EXCLUDE REGEX "/(cuda_driver|without_cuda|nvjpeg_session|without_nvjpeg).cpp$")
find_sources(kernel_sources *.cu)
set(PIXRUSH_KERNEL_SOURCES ${kernel_sources} PARENT_SCOPE)

# The project's own targets link this interface, which exposes the private headers.
add_library(pixrush_internal INTERFACE)
target_include_directories(pixrush_internal INTERFACE ${PROJECT_SOURCE_DIR}/include
                                                      ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(pixrush_internal INTERFACE PIXRUSH_VERSION="${PROJECT_VERSION}" ZLIB_CONST)
target_link_libraries(pixrush_internal INTERFACE JPEG::JPEG PNG::PNG ZLIB::ZLIB Threads::Threads
                                                 pugixml::pugixml pixrush_md pixrush_lcms2 ${CMAKE_DL_LIBS})

optional_format(webp libwebp libwebpdemux libwebpmux)
optional_format(tiff libtiff-4>=4.5 libdeflate)
optional_format(jpeg2000 libopenjp2>=2.5)
optional_format(jpegls charls>=2.3)
optional_format(avif libavif>=0.11)
optional_format(gif libgif)
set(PIXRUSH_HOST_SOURCES ${host_sources} PARENT_SCOPE)

add_library(pixrush_host OBJECT ${host_sources})
target_link_libraries(pixrush_host PRIVATE pixrush_internal)
# Without this flag, GCC vectorises no loop that clamps floats. The flag changes no result.
target_compile_options(pixrush_host PRIVATE -fno-trapping-math)
if(SKBUILD)
  compile_by_folder(pixrush_host COARSE)
else()
  compile_by_folder(pixrush_host)
endif()
precompile_standard_headers(pixrush_host)

# A build without nvcc links these stubs in place of the driver and the kernels. They are generated
# from the declarations in the driver's header and in the headers beside the kernels.
list(TRANSFORM kernel_sources REPLACE "[^/]+$" "*.hpp" OUTPUT_VARIABLE header_patterns)
list(REMOVE_DUPLICATES header_patterns)
find_sources(stub_includes gpu/driver/driver.hpp ${header_patterns})
list(TRANSFORM stub_includes REPLACE ".+" "#include \"\\0\"\n")
string(JOIN "" stubs "#define PIXRUSH_DEFINE_STUBS\n" ${stub_includes})
file(CONFIGURE OUTPUT stubs.cpp CONTENT "${stubs}")
add_library(pixrush_without_cuda OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/stubs.cpp
            gpu/driver/without_cuda.cpp formats/jpeg/hardware/without_nvjpeg.cpp)
target_compile_options(pixrush_without_cuda PRIVATE -Wno-unused-parameter)
target_link_libraries(pixrush_without_cuda PRIVATE pixrush_internal)

if(PIXRUSH_HAS_CUDA)
  write_kernel_units(kernel_units cu ${kernel_sources})
  add_library(pixrush_gpu OBJECT gpu/driver/cuda_driver.cpp ${kernel_units})
  target_link_libraries(pixrush_gpu PRIVATE pixrush_internal CUDA::cudart_static)
  set_source_files_properties(gpu/driver/cuda_driver.cpp PROPERTIES COMPILE_DEFINITIONS
                              "PIXRUSH_ARCHITECTURES=\"${PIXRUSH_ARCHITECTURES}\"")
  if(PIXRUSH_NVJPEG_INCLUDE)
    target_sources(pixrush_gpu PRIVATE formats/jpeg/hardware/nvjpeg_session.cpp)
    set_source_files_properties(formats/jpeg/hardware/nvjpeg_session.cpp PROPERTIES COMPILE_OPTIONS
                                "-isystem;${PIXRUSH_NVJPEG_INCLUDE}")
  else()
    message(STATUS "pixrush: without nvjpeg.h, there is no hardware engine")
    target_sources(pixrush_gpu PRIVATE formats/jpeg/hardware/without_nvjpeg.cpp)
  endif()
else()
  add_library(pixrush_gpu ALIAS pixrush_without_cuda)
endif()

# The project's own programs use internal symbols, so they link the static library.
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
# The C interface only grows, so the soname never changes.
set_target_properties(pixrush PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
                                         LINK_DEPENDS ${exports})
