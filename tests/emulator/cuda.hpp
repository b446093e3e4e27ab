// The part of CUDA C++ that pixrush's kernels use, for the host compiler. gpu/device/kernel.cuh
// includes it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

#include "emulator/emulator.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names.

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)

#define threadIdx (::pixrush::emulator::built_ins.thread)
#define blockIdx (::pixrush::emulator::built_ins.block)
#define blockDim (::pixrush::emulator::built_ins.block_size)
#define gridDim (::pixrush::emulator::built_ins.grid_size)

// The vector types have CUDA's alignment, so that UndefinedBehaviorSanitizer sees a misaligned
// access.
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) int2 {
  int x, y;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

inline void __syncthreads(std::source_location site = std::source_location::current()) {
  pixrush::emulator::barrier(false, site);
}
inline int __syncthreads_or(bool vote,
                            std::source_location site = std::source_location::current()) {
  return pixrush::emulator::barrier(vote, site) ? 1 : 0;
}
inline void __syncwarp(std::source_location site = std::source_location::current()) {
  pixrush::emulator::exchange(0, 0, site);
}
inline unsigned __shfl_sync(unsigned /*all_lanes*/, unsigned value, int source,
                            std::source_location site = std::source_location::current()) {
  return pixrush::emulator::exchange(value, static_cast<unsigned>(source) % 32, site);
}
inline unsigned __ballot_sync(unsigned /*all_lanes*/, bool vote,
                              std::source_location site = std::source_location::current()) {
  return pixrush::emulator::ballot(vote, site);
}
inline void __threadfence() {}
// A kernel may wait only for a warp that began earlier. On the emulator such a warp has always
// finished, so any wait is a bug.
inline void __nanosleep(unsigned /*nanoseconds*/) { std::abort(); }

// One fiber runs at a time, so any change is atomic.
inline unsigned atomicAdd(unsigned* at, unsigned value) { return (*at += value) - value; }
inline void atomicOr(unsigned* at, unsigned value) { *at |= value; }
inline void atomicXor(unsigned* at, unsigned value) { *at ^= value; }
inline unsigned atomicCAS(unsigned* at, unsigned expected, unsigned value) {
  return *at == expected ? std::exchange(*at, value) : *at;
}
inline unsigned atomicExch(unsigned* at, unsigned value) { return std::exchange(*at, value); }
inline void atomicMax(unsigned* at, unsigned value) { *at = std::max(*at, value); }
inline void atomicMin(unsigned* at, unsigned value) { *at = std::min(*at, value); }

template <class T>
T __ldcg(const T* at) {
  return *at;
}

template <class T>
T __ldg(const T* at) {
  return *at;
}

template <class T>
void __stcs(T* at, T value) {
  *at = value;
}

// A signed and an unsigned value are compared as unsigned, as in CUDA.
template <class A, class B>
auto min(A a, B b) {
  return std::min<decltype(a + b)>(a, b);
}
template <class A, class B>
auto max(A a, B b) {
  return std::max<decltype(a + b)>(a, b);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(std::uint64_t bits) { return std::popcount(bits); }
inline int __clz(int bits) { return std::countl_zero(static_cast<unsigned>(bits)); }
inline int __clzll(long long bits) { return std::countl_zero(static_cast<std::uint64_t>(bits)); }
inline unsigned __brev(unsigned bits) {
  bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
  bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
  return __builtin_bswap32((bits & 0x0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F));
}
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}
inline int __ffs(int bits) {
  return bits == 0 ? 0 : std::countr_zero(static_cast<unsigned>(bits)) + 1;
}
inline unsigned __sad(int a, int b, unsigned sum) {
  return sum + static_cast<unsigned>(std::abs(std::int64_t{a} - b));
}
inline unsigned __vsadu4(unsigned a, unsigned b) {
  unsigned sum = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    sum = __sad(static_cast<int>(a >> shift & 255), static_cast<int>(b >> shift & 255), sum);
  }
  return sum;
}

inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned count) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) << count % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> count % 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned count) {
  return count < 32 ? __funnelshift_l(low, high, count) : low;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned count) {
  return count < 32 ? __funnelshift_r(low, high, count) : high;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result |= static_cast<unsigned>(
                  (std::uint64_t{high} << 32 | low) >> 8 * (selector >> 4 * i & 7) & 255)
              << 8 * i;
  }
  return result;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace pixrush::gpu {

template <class T, class Owner = void>
T& shared() {
  // Each variable is a separate heap allocation, so that AddressSanitizer sees an overrun.
  static T& variable = *static_cast<T*>(::operator new(sizeof(T), std::align_val_t{alignof(T)}));
  static std::uint64_t last_block = 0;
  emulator::touch_shared(&variable, sizeof(T), last_block);
  return variable;
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared_memory());
}

inline u64 atomic_add(u64* at, u64 value) { return (*at += value) - value; }

template <class... Params, class... Args>
void launch(void (*kernel)(Params...), Grid grid, Stream stream, const Args&... args) {
  if (grid.blocks > 0) {
    emulator::enqueue(stream, [=] {
      emulator::run_grid(grid.blocks, grid.threads, grid.dynamic_shared_bytes,
                         [&] { kernel(args...); });
    });
  }
}

}  // namespace pixrush::gpu
