require_package(fmt)
require_package(nlohmann_json 3)

# Lists in `result` the sources of these folders that this build can compile. Those that need
# NVIDIA's headers are named nvjpeg_*.cpp and npp_*.cpp, and without_nvidia.cpp replaces them.
function(find_bench_sources result)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  find_sources(sources ${patterns})
  if(nvidia_includes)
    list(FILTER sources EXCLUDE REGEX "/without_nvidia.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "/(nvjpeg|npp)_[^/]+$")
  endif()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

if(PIXRUSH_NVJPEG_INCLUDE AND PIXRUSH_NPP_INCLUDE)
  set(nvidia_includes ${PIXRUSH_NVJPEG_INCLUDE} ${PIXRUSH_NPP_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
else()
  message(STATUS "pixrush: without NVIDIA's headers, the benchmark has no nvJPEG and no NPP")
endif()

# The part of the benchmark that is in the `pixrush` command.
find_bench_sources(sources measure codecs)
add_library(pixrush_bench OBJECT ${sources})
compile_by_folder(pixrush_bench)
target_include_directories(pixrush_bench PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(pixrush_bench SYSTEM PRIVATE ${nvidia_includes})
target_link_libraries(pixrush_bench PUBLIC pixrush_internal fmt::fmt nlohmann_json::nlohmann_json)

# Drawing the report takes no time, and optimising its code takes long.
find_sources(sources report/*.cpp)
add_library(pixrush_report OBJECT ${sources})
compile_by_folder(pixrush_report)
target_include_directories(pixrush_report PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pixrush_report PRIVATE pixrush_internal fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(pixrush_report PRIVATE -O1)

# A wheel has nothing of what follows.
if(SKBUILD)
  return()
endif()

add_library(pixrush_pictures OBJECT images/synthetic.cpp)
target_include_directories(pixrush_pictures PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pixrush_pictures PUBLIC pixrush_internal)

add_executable(make-samples images/make_samples.cpp)
target_link_libraries(make-samples PRIVATE pixrush_pictures pixrush_static)

# The standard cases and their rivals, which only `pixrush-bench` links.
find_bench_sources(sources rivals cases)
add_library(pixrush_bench_cases OBJECT ${sources})
compile_by_folder(pixrush_bench_cases)
target_include_directories(pixrush_bench_cases SYSTEM PRIVATE ${nvidia_includes})
target_link_libraries(pixrush_bench_cases PUBLIC pixrush_bench)
