#pragma once
#include "gpu/kernel.cuh"
namespace pixrush::gpu {
__device__ __forceinline__ void wait_for_earlier() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
__device__ __forceinline__ void let_next_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
template <class... Params, class... Args>
void launch_early(bool on, void (*kernel)(Params...), Grid grid, Stream stream,
                  const Args&... args) {
#ifdef __CUDACC__
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.dynamic_shared_bytes,
                                  stream,      &early,       on ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, args...), "launch a kernel");
#else
  (void)on;
  launch(kernel, grid, stream, args...);
#endif
}
}  // namespace pixrush::gpu
