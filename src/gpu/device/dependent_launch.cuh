// Programmatic dependent launch. From Hopper on, a kernel can begin while its predecessor on the
// stream still runs, which hides the launch latency of about 2 microseconds.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// The first parameter of a kernel that launch_dependent() launches.
struct DependentLaunch {
  // Waits for the preceding kernel, and lets the next kernel begin. Each thread calls this before
  // it writes global memory, or reads any that a kernel which may still run writes. The compiler
  // might move read-only loads, such as __ldg(), ahead of the call.
  __device__ __forceinline__ void wait() const {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
  }

  // Lets the next kernel begin, in a kernel that was launched in the ordinary way.
  __device__ __forceinline__ void start_next() const {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }
};

#ifdef __CUDACC__

// A GPU may run code that was compiled for an older architecture, in which wait() does nothing.
template <class Kernel>
bool supports_dependent_launch(Kernel* kernel) {
  thread_local int cached_device = -1;
  thread_local bool is_supported = false;
  int device = 0;
  check(cudaGetDevice(&device), "launch a kernel");
  if (device != cached_device) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "launch a kernel");
    is_supported = attributes.ptxVersion >= 90;
    cached_device = device;
  }
  return is_supported;
}

template <class... Params, class... Args>
void launch_dependent(void (*kernel)(DependentLaunch, Params...), Grid grid, Stream stream,
                      const Args&... args) {
  const bool overlaps = grid.blocks > 0 && grid.may_overlap && supports_dependent_launch(kernel);
  launch_with(overlaps, kernel, grid, stream, DependentLaunch{}, args...);
}

#else

template <class... Params, class... Args>
void launch_dependent(void (*kernel)(DependentLaunch, Params...), Grid grid, Stream stream,
                      const Args&... args) {
  launch(kernel, grid, stream, DependentLaunch{}, args...);
}

#endif

}  // namespace pixrush::gpu
