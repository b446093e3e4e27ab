cmake_minimum_required(VERSION 3.22)
project(pixrush VERSION 0.1.0 LANGUAGES CXX)

option(PIXRUSH_CUDA "Build the CUDA engine if there is a usable nvcc" ON)
option(PIXRUSH_TOOLS "Build the command line, the benchmark and the examples" ${PROJECT_IS_TOP_LEVEL})
option(PIXRUSH_TESTS "Build the tests, and make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/FindUsableNvcc.cmake)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")
if(PIXRUSH_TESTS)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()

add_subdirectory(src)
if(PIXRUSH_TOOLS OR PIXRUSH_TESTS)
  add_subdirectory(bench)
  add_subdirectory(cli)
  add_subdirectory(examples)
endif()
if(PIXRUSH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
