// From Hopper on, a kernel can begin while the one before it on the stream still runs. That hides
// its launch, which is about 2 microseconds.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// The first parameter of such a kernel.
struct EarlyStart {
  // Each thread calls this before it touches global memory. Loads that are marked as read-only,
  // such as __ldg(), might be moved ahead of it. From here on the next kernel may begin.
  __device__ __forceinline__ void wait() const {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
  }
};

#ifdef __CUDACC__

// A GPU may run code that was compiled for an older one, and that does not wait.
template <class Kernel>
bool can_wait(Kernel* kernel) {
  thread_local int asked_device = -1;
  thread_local bool answer = false;
  int device = 0;
  check(cudaGetDevice(&device), "launch a kernel");
  if (device != asked_device) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "launch a kernel");
    answer = attributes.ptxVersion >= 90;
    asked_device = device;
  }
  return answer;
}

// On a caller's stream.
template <class... Params, class... Args>
void launch_early(void (*kernel)(EarlyStart, Params...), Grid grid, Stream stream,
                  const Args&... args) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.dynamic_shared_bytes,
                                  stream,      &early,       can_wait(kernel) ? 1U : 0U};
  if (grid.blocks > 0) {
    check(cudaLaunchKernelEx(&config, kernel, EarlyStart{}, args...), "launch a kernel");
  }
}

#else

template <class... Params, class... Args>
void launch_early(void (*kernel)(EarlyStart, Params...), Grid grid, Stream stream,
                  const Args&... args) {
  launch(kernel, grid, stream, EarlyStart{}, args...);
}

#endif

}  // namespace pixrush::gpu
