// Single instructions that CUDA C++ has no name for. Each has a version in plain C++, which the
// emulator runs and which a test compares with the instruction on a GPU.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {
namespace plain {

// Packs four values, each clamped to 0..255, with the first in the lowest byte.
PIXRUSH_HOST_DEVICE u32 pack_saturated(int a, int b, int c, int d) {
  const auto clamp = [](int value) -> u32 { return clamp_to(value, 255); };
  return clamp(a) | clamp(b) << 8 | clamp(c) << 16 | clamp(d) << 24;
}

// Returns `sum` plus the dot product of the four unsigned bytes of `a` with those of `b`.
template <class Sum>
PIXRUSH_HOST_DEVICE Sum dot_bytes(u32 a, u32 b, Sum sum) {
  u32 total = sum;
  for (int shift = 0; shift < 32; shift += 8) {
    total += (a >> shift & 255) * (b >> shift & 255);
  }
  return static_cast<Sum>(total);
}

// Returns `sum` plus the dot product of the unsigned bytes of `a` with the signed bytes of `b`.
template <class Sum>
PIXRUSH_HOST_DEVICE Sum dot_signed_bytes(u32 a, u32 b, Sum sum) {
  u32 total = sum;
  for (int shift = 0; shift < 32; shift += 8) {
    total += (a >> shift & 255) * static_cast<u32>(static_cast<std::int8_t>(b >> shift));
  }
  return static_cast<Sum>(total);
}

// Returns `sum` plus the dot product of the two half words of `weights` with the unsigned bytes in
// the lower or the upper half of `bytes`.
template <class Weight, int kHalf>
PIXRUSH_HOST_DEVICE u32 dot_pair(u32 weights, u32 bytes, u32 sum) {
  const u32 half = bytes >> 16 * kHalf;
  return sum + static_cast<Weight>(weights) * (half & 255) +
         static_cast<Weight>(weights >> 16) * (half >> 8 & 255);
}

// Returns the index of the highest bit that differs from the sign, or -1 if there is none.
PIXRUSH_HOST_DEVICE int highest_bit(int value) {
  int index = -1;
  for (u32 left = value < 0 ? ~value : value; left != 0; left /= 2) {
    ++index;
  }
  return index;
}

// Returns the byte of `bytes` that bits 0 to 2 of `index` select. Bit 3 must be 0.
PIXRUSH_HOST_DEVICE u32 pick_byte(uint2 bytes, u32 index) {
  return ((index & 4) == 0 ? bytes.x : bytes.y) >> 8 * (index & 3) & 255;
}

// Returns the lowest `count` % 32 bits of `value`.
PIXRUSH_HOST_DEVICE u32 low_bits(u32 value, u32 count) { return value & ((1U << count % 32) - 1); }

// A half-precision number below 2048 times the smallest subnormal is a sign and an integer
// magnitude. So f16x2 arithmetic handles two small integers at once, on units that integer code
// leaves idle.
constexpr u32 kHalfSigns = 0x80008000;

PIXRUSH_HOST_DEVICE u32 add_halves(u32 a, u32 b) {
  const auto value = [](u32 half) {
    const auto size = static_cast<int>(half & 0x7FFF);
    return (half & 0x8000) != 0 ? -size : size;
  };
  const auto add = [&](u32 x, u32 y) {
    const int sum = value(x) + value(y);
    // The sum of two negative zeros is -0.
    return (sum < 0 ? 0x8000 - sum : sum) | (x & y & 0x8000);
  };
  return add(a, b) | add(a >> 16, b >> 16) << 16;
}

// Returns a mask of the half words in which |a| <= |b|.
PIXRUSH_HOST_DEVICE u32 abs_less_equal_halves(u32 a, u32 b) {
  const auto in = [&](u32 half) {
    return (a & half & ~kHalfSigns) <= (b & half & ~kHalfSigns) ? half : 0;
  };
  return in(0xFFFF) | in(0xFFFF0000);
}

}  // namespace plain

PIXRUSH_HOST_DEVICE constexpr u32 half_words(int low, int high) {
  return (static_cast<u32>(low) & 0xFFFF) | static_cast<u32>(high) << 16;
}

// Returns a mask of a word's bytes from byte `first` on.
__device__ __forceinline__ u32 byte_mask_from(int first) {
  return __funnelshift_lc(0, ~0U, 8 * max(first, 0));
}

// Returns two values, each clamped to 0..255, below the lower half of `upper`.
__device__ __forceinline__ u32 shift_in_saturated(int low, int high, u32 upper) {
#ifdef __CUDA_ARCH__
  u32 packed = 0;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %3;" : "=r"(packed) : "r"(high), "r"(low), "r"(upper));
  return packed;
#else
  return plain::pack_saturated(low, high, 0, 0) | upper << 16;
#endif
}

__device__ __forceinline__ u32 pack_saturated(int a, int b, int c, int d) {
  return shift_in_saturated(a, b, shift_in_saturated(c, d, 0));
}

// These two functions round neighbouring samples as from_float() does, and pack them into one word
// with the first at the low end.
__device__ __forceinline__ u32 round_to_halves(float first, float second) {
#if __CUDA_ARCH__ >= 800
  u32 pair = 0;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return to_half(first).bits | u32{to_half(second).bits} << 16;
#endif
}

__device__ __forceinline__ u32 round_to_bytes(float a, float b, float c, float d) {
#ifdef __CUDA_ARCH__
  return pack_saturated(__float2int_rn(a), __float2int_rn(b), __float2int_rn(c), __float2int_rn(d));
#else
  return pack_saturated(from_float<u8>(a), from_float<u8>(b), from_float<u8>(c), from_float<u8>(d));
#endif
}

// The values must be finite, and must fit an int.
__device__ __forceinline__ u32 truncate_to_bytes(float a, float b, float c, float d) {
  return pack_saturated(static_cast<int>(a), static_cast<int>(b), static_cast<int>(c),
                        static_cast<int>(d));
}

template <class Sum>
__device__ __forceinline__ Sum dot_bytes(u32 a, u32 b, Sum sum) {
#ifdef __CUDA_ARCH__
  return static_cast<Sum>(__dp4a(a, b, static_cast<u32>(sum)));
#else
  return plain::dot_bytes(a, b, sum);
#endif
}

template <class Sum>
__device__ __forceinline__ Sum dot_signed_bytes(u32 a, u32 b, Sum sum) {
#ifdef __CUDA_ARCH__
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return plain::dot_signed_bytes(a, b, sum);
#endif
}

template <class Weight, int kHalf>
__device__ __forceinline__ u32 dot_pair(u32 weights, u32 bytes, u32 sum) {
#ifdef __CUDA_ARCH__
  u32 result = 0;
  if constexpr (Weight(-1) > 0) {
    result = kHalf == 0 ? __dp2a_lo(weights, bytes, sum) : __dp2a_hi(weights, bytes, sum);
  } else if constexpr (kHalf == 0) {
    asm("dp2a.lo.s32.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(weights), "r"(bytes), "r"(sum));
  } else {
    asm("dp2a.hi.s32.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(weights), "r"(bytes), "r"(sum));
  }
  return result;
#else
  return plain::dot_pair<Weight, kHalf>(weights, bytes, sum);
#endif
}

__device__ __forceinline__ int highest_bit(int value) {
#ifdef __CUDA_ARCH__
  int index = 0;
  asm("bfind.s32 %0, %1;" : "=r"(index) : "r"(value));
  return index;
#else
  return plain::highest_bit(value);
#endif
}

// Returns all ones for a negative value, and otherwise 0. The compiler would turn a plain shift and
// the masking after it into a predicate, which takes three times as long to become usable.
__device__ __forceinline__ u32 sign_mask(int value) {
#ifdef __CUDA_ARCH__
  u32 mask = 0;
  asm("prmt.b32 %0, %1, 0, 0xBBBB;" : "=r"(mask) : "r"(value));
  return mask;
#else
  return value >> 31;
#endif
}

// Only the result's lowest byte is defined. __byte_perm() would spend an instruction on a mask.
__device__ __forceinline__ u32 pick_byte(uint2 bytes, u32 index) {
#ifdef __CUDA_ARCH__
  u32 picked = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(picked) : "r"(bytes.x), "r"(bytes.y), "r"(index));
  return picked;
#else
  return plain::pick_byte(bytes, index) | ~255U;
#endif
}

__device__ __forceinline__ u32 low_bits(u32 value, u32 count) {
#ifdef __CUDA_ARCH__
  u32 bits = 0;
  asm("szext.wrap.u32 %0, %1, %2;" : "=r"(bits) : "r"(value), "r"(count));
  return bits;
#else
  return plain::low_bits(value, count);
#endif
}

__device__ __forceinline__ u32 add_halves(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  u32 sum = 0;
  asm("add.f16x2 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  return plain::add_halves(a, b);
#endif
}

__device__ __forceinline__ u32 subtract_halves(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  u32 difference = 0;
  asm("sub.f16x2 %0, %1, %2;" : "=r"(difference) : "r"(a), "r"(b));
  return difference;
#else
  return plain::add_halves(a, b ^ plain::kHalfSigns);
#endif
}

__device__ __forceinline__ u32 abs_less_equal_halves(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  u32 mask = 0;
  asm("{ .reg .b32 x, y; abs.f16x2 x, %1; abs.f16x2 y, %2; set.le.u32.f16x2 %0, x, y; }"
      : "=r"(mask)
      : "r"(a), "r"(b));
  return mask;
#else
  return plain::abs_less_equal_halves(a, b);
#endif
}

// These functions access shared memory by 32-bit addresses, for inner loops that advance an address
// with dot_bytes().
__device__ __forceinline__ u32 shared_address(const void* memory) {
#ifdef __CUDACC__
  return static_cast<u32>(__cvta_generic_to_shared(memory));
#else
  return emulator::shared_address(const_cast<void*>(memory));
#endif
}

__device__ __forceinline__ u32 load_shared_32(u32 address) {
#ifdef __CUDACC__
  u32 value = 0;
  asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  return value;
#else
  return *static_cast<const u32*>(emulator::shared_pointer(address));
#endif
}

// Loads `value` if `condition` is true, with no branch and no register copy.
__device__ __forceinline__ void load_shared_16_if(bool condition, u32& value, u32 address) {
#ifdef __CUDACC__
  asm volatile("{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted ld.shared.u16 %0, [%1]; }"
               : "+r"(value)
               : "r"(address), "r"(u32{condition})
               : "memory");
#else
  value = condition ? *static_cast<const u16*>(emulator::shared_pointer(address)) : value;
#endif
}

__device__ __forceinline__ u32 load_shared_16(u32 address) {
  u32 value = 0;
  load_shared_16_if(true, value, address);
  return value;
}

// Loads one, two or four words at this point in the code. ptxas would move a plain load behind the
// branch that the load is meant to overlap.
template <class T>
__device__ __forceinline__ T load_shared_volatile(u32 address) {
#ifdef __CUDACC__
  T value{};
  if constexpr (sizeof(T) == sizeof(u32)) {
    asm volatile("ld.volatile.shared.u32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
  } else if constexpr (sizeof(T) == sizeof(uint2)) {
    asm volatile("ld.volatile.shared.v2.u32 {%0, %1}, [%2];"
                 : "=r"(value.x), "=r"(value.y)
                 : "r"(address)
                 : "memory");
  } else {
    asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
                 : "r"(address)
                 : "memory");
  }
  return value;
#else
  return *static_cast<const T*>(emulator::shared_pointer(address));
#endif
}

__device__ __forceinline__ void store_shared_32(u32 address, u32 value) {
#ifdef __CUDACC__
  asm volatile("st.shared.u32 [%0], %1;" : : "r"(address), "r"(value) : "memory");
#else
  *static_cast<u32*>(emulator::shared_pointer(address)) = value;
#endif
}

// Adds one to a shared word atomically.
__device__ __forceinline__ void increment_shared(u32 address) {
#ifdef __CUDACC__
  asm volatile("red.shared.add.u32 [%0], 1;" : : "r"(address) : "memory");
#else
  ++*static_cast<u32*>(emulator::shared_pointer(address));
#endif
}

__device__ __forceinline__ void store_shared_16(u32 address, int value) {
#ifdef __CUDACC__
  asm volatile("st.shared.u16 [%0], %1;" : : "r"(address), "r"(value) : "memory");
#else
  *static_cast<i16*>(emulator::shared_pointer(address)) = static_cast<i16>(value);
#endif
}

// Returns the value but hides it from ptxas, which would otherwise recompute it in each iteration
// of a loop to save a register. The whole warp calls this function with the same value.
__device__ __forceinline__ u32 keep_in_register(u32 value) {
#ifdef __CUDA_ARCH__
  return __shfl_xor_sync(kAllLanes, value, 1);
#else
  return value;
#endif
}

// Does `if (condition) value = *from` with no register copy, which would wait for the load at once.
__device__ __forceinline__ void load_if(bool condition, u32& value, const u32* from) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{ .reg .pred wanted; setp.ne.u32 wanted, %2, 0; @wanted ld.global.nc.u32 %0, [%1]; }"
      : "+r"(value)
      : "l"(__cvta_generic_to_global(from)), "r"(u32{condition}));
#else
  value = condition ? *from : value;
#endif
}

// If `wanted` is not 0, moves three words down by one, and loads the last from `from[index]`. The
// compiler would evaluate the condition twice, and spend four instructions on the address.
__device__ __forceinline__ void shift_in_word_if(u32 wanted, u32 (&words)[3], const u32* from,
                                                 u32 index) {
#ifdef __CUDA_ARCH__
  asm volatile(
      "{ .reg .pred on; .reg .u64 at; setp.ne.u32 on, %5, 0; mad.wide.u32 at, %4, 4, %3;"
      "@on mov.u32 %0, %1; @on mov.u32 %1, %2; @on ld.global.nc.u32 %2, [at]; }"
      : "+r"(words[0]), "+r"(words[1]), "+r"(words[2])
      : "l"(__cvta_generic_to_global(from)), "r"(index), "r"(wanted));
#else
  if (wanted != 0) {
    words[0] = words[1];
    words[1] = words[2];
    words[2] = from[index];
  }
#endif
}

// Returns the correctly rounded quotient, by the steps of CUDA's division without its branch for
// extreme numbers. The numerator is 0, or it, the denominator and the quotient are within 2^-100
// and 2^100.
__device__ __forceinline__ float divide_moderate(float numerator, float denominator) {
#ifdef __CUDA_ARCH__
  float estimate = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(denominator));
  const float inverse = __fmaf_rn(estimate, __fmaf_rn(-denominator, estimate, 1), estimate);
  const float quotient = numerator * inverse;
  return __fmaf_rn(__fmaf_rn(-denominator, quotient, numerator), inverse, quotient);
#else
  return numerator / denominator;
#endif
}

// Loads read-only memory and prefetches its whole 128-byte line into L2, in one request.
__device__ __forceinline__ uint4 load_prefetching_line(const uint4* from) {
#ifdef __CUDA_ARCH__
  uint4 value{};
  asm volatile("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "l"(__cvta_generic_to_global(from)));
  return value;
#else
  return *from;
#endif
}

// Prefetches global memory that is needed soon into L1.
__device__ __forceinline__ void prefetch([[maybe_unused]] const void* memory) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(memory)));
#endif
}

// Prefetches global memory that is needed later into L2.
__device__ __forceinline__ void prefetch_l2([[maybe_unused]] const void* memory) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(memory)));
#endif
}

}  // namespace pixrush::gpu
