// What a kernel source needs from its compiler. nvcc builds the product; the tests compile the same
// sources with the host compiler, and the emulator supplies the same names.
#pragma once

#include "core/base.hpp"
#include "pixrush/device.hpp"

namespace pixrush::gpu {

constexpr int kWarpSize = 32;
constexpr u32 kAllLanes = 0xFFFFFFFF;

// Limits the blocks per multiprocessor for __launch_bounds__(), which refuses more threads or
// blocks than can be resident.
constexpr u32 clamp_blocks_per_sm(u32 threads, u32 wanted) {
#ifdef __CUDA_ARCH__
  constexpr int kArch = __CUDA_ARCH__;
#else
  constexpr int kArch = 900;
#endif
  constexpr u32 kMaxThreads = kArch < 800 ? 1024 : 1536;
  constexpr u32 kBlocksOfSmallGpus = kArch < 890 ? 16 : 24;
  constexpr u32 kMaxBlocks = kArch % 100 == 0 && kArch < 1100 ? 32 : kBlocksOfSmallGpus;
  const u32 limit = kMaxThreads / threads < kMaxBlocks ? kMaxThreads / threads : kMaxBlocks;
  return wanted < limit ? wanted : limit;
}

// Latency-bound kernels go ahead of other streams' compute-bound kernels, so that the two kinds
// share the GPU. That decodes 5% more. A kernel on a caller's stream inherits its priority.
enum class Priority { high, low, inherited };

// Grids are one-dimensional, since task lists take the place of further dimensions.
struct Grid {
  u32 blocks;
  u32 threads;
  size_t dynamic_shared_bytes = 0;
  Priority priority = Priority::high;
  // Whether launch_dependent() may start the blocks early. While they wait, they keep other
  // streams' blocks from their multiprocessors.
  bool may_overlap = true;
};

constexpr Grid user_stream_grid(u32 blocks, u32 threads, size_t dynamic_shared_bytes = 0) {
  return {blocks, threads, dynamic_shared_bytes, Priority::inherited};
}

}  // namespace pixrush::gpu

#ifdef __CUDACC__

#include "gpu/driver/kernel_support.hpp"

namespace pixrush::gpu {

// The library finds this unit's module through this kernel.
static __global__ void module_anchor() {}
[[maybe_unused]] static const bool kIsModuleRegistered =
    register_module(reinterpret_cast<const void*>(module_anchor));

// Returns the block's one shared variable of type T. Kernels of one folder that use the same type
// can name different owners. ptxas then lays out each kernel's variables for that kernel alone,
// which decodes PNG 2% faster.
template <class T, class Owner = void>
__device__ __forceinline__ T& shared() {
  __shared__ T variable;
  return variable;
}

template <class T>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ uint4 dynamic_memory[];
  return reinterpret_cast<T*>(dynamic_memory);
}

// Returns the old value. CUDA's atomicAdd() takes `unsigned long long` and not u64.
__device__ __forceinline__ u64 atomic_add(u64* at, u64 value) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(at), value);
}

// If `overlaps`, the kernel may begin before its predecessor ends: see dependent_launch.cuh.
template <class... Params, class... Args>
void launch_with(bool overlaps, void (*kernel)(Params...), Grid grid, Stream stream,
                 const Args&... args) {
  if (grid.blocks == 0) {
    return;
  }
  cudaLaunchAttribute attributes[2] = {};
  u32 count = 0;
  if (grid.priority != Priority::inherited) {
    attributes[count].id = cudaLaunchAttributePriority;
    attributes[count++].val.priority = grid.priority == Priority::high ? -1 : 0;
  }
  if (overlaps) {
    attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attributes[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  const cudaLaunchConfig_t config{grid.blocks, grid.threads, grid.dynamic_shared_bytes,
                                  stream,      attributes,   count};
  check(cudaLaunchKernelEx(&config, kernel, args...), "launch a kernel");
}

// A grid of no blocks does nothing.
template <class... Params, class... Args>
void launch(void (*kernel)(Params...), Grid grid, Stream stream, const Args&... args) {
  launch_with(false, kernel, grid, stream, args...);
}

}  // namespace pixrush::gpu

#else
#include "emulator/cuda.hpp"
#endif
