cmake_minimum_required(VERSION 3.22)
# The one version number. The library, the command and the Python package all take it from here.
project(pixrush VERSION 0.1.0 DESCRIPTION "Exact image decoding and encoding on the GPU" LANGUAGES C CXX)

option(PIXRUSH_CUDA "Build the CUDA engine if there is a usable nvcc" ON)
option(PIXRUSH_TOOLS "Build the command line, the benchmark and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PIXRUSH_TESTS "Build the tests and the Python package, and make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(GNUInstallDirs)
include(cmake/FindUsableNvcc.cmake)
include(cmake/RequirePackage.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow>")
# Both engines must round alike, so a product and a sum are fused only where the source says so.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>")
if(PIXRUSH_TESTS)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-lineinfo>")
endif()

add_subdirectory(src)
if(PIXRUSH_TOOLS OR PIXRUSH_TESTS OR SKBUILD)
  add_subdirectory(bench)
  add_subdirectory(cli)
  add_subdirectory(examples)
endif()
if(PIXRUSH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PIXRUSH_TESTS OR SKBUILD)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
