# Enables CUDA and sets PIXRUSH_HAS_CUDA if there is an nvcc that can build the kernels. Otherwise
# the build is for the CPU only, and a message says why.
set(PIXRUSH_HAS_CUDA OFF)
if(NOT PIXRUSH_CUDA)
  message(STATUS "pixrush: building for the CPU alone, since PIXRUSH_CUDA is off")
  return()
endif()

find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
set(nvcc_problem "there is no nvcc on the PATH or in /usr/local/cuda")
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
  if(CMAKE_MATCH_1 VERSION_GREATER_EQUAL 13)
    set(PIXRUSH_HAS_CUDA ON)
  endif()
  set(nvcc_problem "${CMAKE_CUDA_COMPILER} is too old (${nvcc_release})")
endif()

if(NOT PIXRUSH_HAS_CUDA)
  unset(CMAKE_CUDA_COMPILER CACHE) # The next run then searches again.
  message(WARNING "pixrush: building for the CPU alone, since ${nvcc_problem}. For the GPU, "
                  "install CUDA 13 or later (NVIDIA's package cuda-toolkit-13-0) and build again.")
  return()
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90-real 100-real 120
      CACHE STRING "The GPUs to build for" FORCE)
endif()
enable_language(CUDA)
find_package(CUDAToolkit 13 REQUIRED)
# The library compares this list with a machine's GPUs. "native", "all" and "all-major" are expanded
# from the variables that enable_language() has set.
string(MAKE_C_IDENTIFIER "CMAKE_CUDA_ARCHITECTURES_${CMAKE_CUDA_ARCHITECTURES}" named_list)
string(TOUPPER ${named_list} named_list)
if(NOT DEFINED ${named_list})
  set(named_list CMAKE_CUDA_ARCHITECTURES)
endif()
list(JOIN ${named_list} " " PIXRUSH_ARCHITECTURES)
# CMake knows nvcc's C++20 flag only from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
set(CMAKE_CUDA_STANDARD 20)
