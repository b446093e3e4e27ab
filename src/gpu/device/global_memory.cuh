// Pointers that the compiler knows to be in global memory.
#pragma once

#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// Tells the compiler that a pointer is global. A pointer that was stored in shared memory is
// otherwise generic, which makes its loads and stores slower.
template <class T>
__device__ __forceinline__ T* assume_global(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

template <class T>
__device__ __forceinline__ T* global_at(size_t address) {
#ifdef __CUDA_ARCH__
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
#endif
}

}  // namespace pixrush::gpu
