# nvJPEG and NPP are opened at run time, so the build needs only their headers. `make` fetches
# NVIDIA's wheels of them into the build folder.
if(PIXRUSH_HAS_CUDA)
  set(PIXRUSH_NVIDIA_WHEELS ${PROJECT_BINARY_DIR}/nvidia CACHE PATH "Where those are unpacked")
  set(nvidia_headers ${CUDAToolkit_INCLUDE_DIRS} ${PIXRUSH_NVIDIA_WHEELS}/cu13/include)
  find_path(PIXRUSH_NVJPEG_INCLUDE nvjpeg.h HINTS ${nvidia_headers})
  find_path(PIXRUSH_NPP_INCLUDE nppi_filtering_functions.h HINTS ${nvidia_headers})
endif()
if(PIXRUSH_NVJPEG_INCLUDE)
  get_filename_component(PIXRUSH_NVJPEG_FOLDER ${PIXRUSH_NVJPEG_INCLUDE}/../lib ABSOLUTE)
endif()
