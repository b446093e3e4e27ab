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

// Loads four aligned floats if the condition holds. A branch in place of the predicate would keep
// the loads after it from starting until this one has ended. No running kernel may write the
// floats.
__device__ __forceinline__ float4 load_or_zeros(const float* at, bool condition) {
  float4 values{};
#ifdef __CUDA_ARCH__
  asm("{.reg .pred p; setp.ne.u32 p, %5, 0; @p ld.global.v4.f32 {%0, %1, %2, %3}, [%4];}"
      : "+f"(values.x), "+f"(values.y), "+f"(values.z), "+f"(values.w)
      : "l"(__cvta_generic_to_global(at)), "r"(static_cast<u32>(condition)));
#else
  values = condition ? *reinterpret_cast<const float4*>(at) : values;
#endif
  return values;
}

}  // namespace pixrush::gpu
