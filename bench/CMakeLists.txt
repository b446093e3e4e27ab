require_package(fmt)
require_package(nlohmann_json 3)

add_library(pixrush_pictures OBJECT images/synthetic.cpp)
target_include_directories(pixrush_pictures PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pixrush_pictures PUBLIC pixrush_internal)

add_executable(make-samples images/make_samples.cpp)
target_link_libraries(make-samples PRIVATE pixrush_pictures pixrush_static)

add_library(pixrush_report OBJECT report/bars.cpp report/experiments.cpp report/figures.cpp
                                  report/page.cpp report/plot.cpp report/record.cpp report/svg.cpp
                                  report/text.cpp)
set_target_properties(pixrush_report PROPERTIES UNITY_BUILD ON)
target_include_directories(pixrush_report PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(pixrush_report PUBLIC pixrush_internal fmt::fmt nlohmann_json::nlohmann_json)
# As for the command's parser.
target_compile_options(pixrush_report PRIVATE -O1)

add_library(pixrush_bench OBJECT benchmark.cpp libjpeg_contender.cpp libjpeg3_contender.cpp meter.cpp
                                 pixrush_contender.cpp results.cpp sets.cpp upload_contenders.cpp
                                 contest.cpp feature_cases.cpp filter_cases.cpp pyramid_cases.cpp
                                 placement.cpp resize_cases.cpp workload.cpp)
set_target_properties(pixrush_bench PROPERTIES UNITY_BUILD ON)
target_link_libraries(pixrush_bench PUBLIC pixrush_pictures fmt::fmt nlohmann_json::nlohmann_json)

if(PIXRUSH_NVJPEG_INCLUDE AND PIXRUSH_NPP_INCLUDE)
  target_sources(pixrush_bench PRIVATE npp_filters.cpp nvjpeg_contender.cpp nvjpeg_decoupled.cpp
                                       nvjpeg_encoder.cpp)
  target_include_directories(pixrush_bench SYSTEM PRIVATE ${PIXRUSH_NVJPEG_INCLUDE}
                             ${PIXRUSH_NPP_INCLUDE} ${CUDAToolkit_INCLUDE_DIRS})
else()
  message(STATUS "pixrush: without NVIDIA's headers, the benchmark has no nvJPEG and no NPP")
  target_sources(pixrush_bench PRIVATE without_nvidia.cpp)
endif()
