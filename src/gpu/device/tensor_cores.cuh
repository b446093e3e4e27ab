// Warp-wide products of small matrices (mma.sync). The emulator runs a version in plain C++.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/kernel.cuh"

namespace pixrush::gpu {

// Each row of A, and each column of B, is eight words of numbers. Lane 4g + t holds the words
// listed below. Of the product it holds columns 2t and 2t + 1 of rows g and g + 8.
struct FragmentA {
  u32 words[4];  // Word t of rows g and g + 8, and then word t + 4 of those rows.
};
struct FragmentB {
  u32 words[2];  // Words t and t + 4 of column g.
};

#ifndef __CUDACC__
namespace plain {

template <class Number>
__attribute__((always_inline, no_sanitize("address", "undefined"))) inline auto factor_of(
    Number number) {
  if constexpr (std::is_integral_v<Number>) {
    return i16{number};
  } else {
    return to_float(number);
  }
}

// Only one warp runs at a time, and its lanes are at most one product apart.
template <class Left, class Right, class Sum>
__attribute__((noinline, no_sanitize("address", "undefined"))) void multiply_accumulate(
    Sum (&sums)[4], FragmentA left, FragmentB right) {
  constexpr u32 kPerWord = sizeof(u32) / sizeof(Left);
  using Factor = decltype(factor_of(Left{}));
  struct Factors {
    Factor rows[16][8 * kPerWord];
    Factor columns[8][8 * kPerWord];
  };

  static Factors buffers[2];
  static u32 products[kWarpSize];
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 g = lane / 4;
  const u32 t = lane % 4;
  Factors& factors = buffers[products[lane]++ % 2];
  Left lefts[4][kPerWord];
  Right rights[2][kPerWord];
  memcpy(lefts, &left, sizeof left);
  memcpy(rights, &right, sizeof right);
  for (u32 half = 0; half < 2; ++half) {
    for (u32 i = 0; i < kPerWord; ++i) {
      const u32 k = (t + half * 4) * kPerWord + i;
      factors.rows[g][k] = factor_of(lefts[2 * half][i]);
      factors.rows[g + 8][k] = factor_of(lefts[2 * half + 1][i]);
      factors.columns[g][k] = factor_of(rights[half][i]);
    }
  }
  __syncwarp();
  for (u32 i = 0; i < 4; ++i) {
    decltype(Factor{} * Factor{}) sum = 0;
    for (u32 k = 0; k < 8 * kPerWord; ++k) {
      sum += factors.rows[g + i / 2 * 8][k] * factors.columns[2 * t + i % 2][k];
    }
    sums[i] += static_cast<Sum>(sum);
  }
}

}  // namespace plain
#endif

// Adds A B to `sums` exactly, where A has unsigned bytes and B has signed bytes.
__device__ __forceinline__ void multiply_accumulate(int (&sums)[4], FragmentA left,
                                                    FragmentB right) {
#ifndef __CUDACC__
  plain::multiply_accumulate<u8, std::int8_t>(sums, left, right);
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),
        "r"(right.words[0]), "r"(right.words[1]));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])
        : "r"(left.words[i]), "r"(right.words[i / 2]));
  }
#endif
}

// Adds A B to `sums` modulo 2^32, where B has unsigned bytes, and A has signed bytes if
// `kIsSigned`. A's rows and B's columns are four words long.
template <bool kIsSigned>
__device__ __forceinline__ void multiply_accumulate_bytes(u32 (&sums)[4], uint2 left, u32 right) {
#ifndef __CUDACC__
  plain::multiply_accumulate<std::conditional_t<kIsSigned, std::int8_t, u8>, u8>(
      sums, {{left.x, left.y, 0, 0}}, {{right, 0}});
#elif __CUDA_ARCH__ >= 800
  if constexpr (kIsSigned) {
    asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.u8.s32"
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(right));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.s32.u8.u8.s32"
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left.x), "r"(left.y), "r"(right));
  }
#else
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    if constexpr (kIsSigned) {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+r"(sums[i]), "+r"(sums[i + 1])
          : "r"(i == 0 ? left.x : left.y), "r"(right));
    } else {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+r"(sums[i]), "+r"(sums[i + 1])
          : "r"(i == 0 ? left.x : left.y), "r"(right));
    }
  }
#endif
}

// This is the same product for whole fragments.
template <bool kIsSigned>
__device__ __forceinline__ void multiply_accumulate_bytes(u32 (&sums)[4], FragmentA left,
                                                          FragmentB right) {
#ifndef __CUDACC__
  plain::multiply_accumulate<std::conditional_t<kIsSigned, std::int8_t, u8>, u8>(sums, left, right);
#elif __CUDA_ARCH__ >= 800
  if constexpr (kIsSigned) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32"
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),
          "r"(right.words[0]), "r"(right.words[1]));
  } else {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32"
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),
          "r"(right.words[0]), "r"(right.words[1]));
  }
#else
  multiply_accumulate_bytes<kIsSigned>(sums, uint2{left.words[0], left.words[1]}, right.words[0]);
  multiply_accumulate_bytes<kIsSigned>(sums, uint2{left.words[2], left.words[3]}, right.words[1]);
#endif
}

// Adds A B to `sums`, where both have binary16 numbers. The GPU defines the order and the rounding
// of the sum.
__device__ __forceinline__ void multiply_accumulate(float (&sums)[4], FragmentA left,
                                                    FragmentB right) {
#ifndef __CUDACC__
  plain::multiply_accumulate<Half, Half>(sums, left, right);
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.words[0]), "r"(left.words[1]), "r"(left.words[2]), "r"(left.words[3]),
        "r"(right.words[0]), "r"(right.words[1]));
#else
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(left.words[2 * i]), "r"(left.words[2 * i + 1]), "r"(right.words[i]));
  }
#endif
}

}  // namespace pixrush::gpu
