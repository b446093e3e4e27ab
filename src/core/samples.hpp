// The five sample types, and conversions that give the same bits on the host and the GPU. The
// host's conversions have no branches, so that loops over them are vectorised.
#pragma once

#include <cstring>
#include <type_traits>

#include "core/base.hpp"
#include "pixrush/image.hpp"

namespace pixrush {

// IEEE 754's binary16.
struct Half {
  u16 bits;
};

template <class To, class From>
PIXRUSH_HOST_DEVICE To bits_as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class Sample>
PIXRUSH_HOST_DEVICE float to_float(Sample sample) {
  return static_cast<float>(sample);
}

PIXRUSH_HOST_DEVICE float to_float(Half half) {
#ifdef __CUDA_ARCH__
  float value = 0;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half.bits));
  return value;
#else
  // Integer arithmetic moves the exponent, since a product with a subnormal is slow.
  constexpr u32 kRebias = (127 - 15) << 23;
  const u32 magnitude = (half.bits & 0x7FFFU) << 13;
  const u32 normal = magnitude + (magnitude >= 0x1FU << 23 ? 2 * kRebias : kRebias);
  const auto subnormal = bits_as<u32>(static_cast<float>(half.bits & 0x3FF) * 0x1p-24F);
  const u32 is_subnormal = magnitude < 1U << 23 ? ~0U : 0;
  return bits_as<float>((subnormal & is_subnormal) | (normal & ~is_subnormal) |
                        (half.bits & 0x8000U) << 16);
#endif
}

// Rounds to nearest, with ties to even. A NaN becomes 0x7FFF, as on the GPU.
PIXRUSH_HOST_DEVICE Half to_half(float value) {
#ifdef __CUDA_ARCH__
  Half half{};
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
#else
  const auto all = bits_as<u32>(value);
  const u32 magnitude = all & 0x7FFFFFFF;
  const u32 normal = (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // One ulp of 0.5F is the smallest binary16 subnormal, so this sum rounds to a multiple of it.
  const u32 subnormal = bits_as<u32>(bits_as<float>(magnitude) + 0.5F) - bits_as<u32>(0.5F);
  const u32 is_subnormal = magnitude < bits_as<u32>(0x1p-14F) ? ~0U : 0;
  const u32 finite = (subnormal & is_subnormal) | (normal & ~is_subnormal);
  const u32 number = (finite < 0x7C00 ? finite : 0x7C00) | (all >> 16 & 0x8000);
  return {static_cast<u16>(magnitude > 0x7F800000 ? 0x7FFF : number)};
#endif
}

// Returns the bits of the nearest bfloat16, with ties to even. The value must not be a NaN.
PIXRUSH_HOST_DEVICE u16 to_bfloat16(float value) {
  const auto all = bits_as<u32>(value);
  return static_cast<u16>((all + 0x7FFF + (all >> 16 & 1)) >> 16);
}

template <class Sample>
constexpr int kMinSample = std::is_signed_v<Sample> ? -(1 << (8 * sizeof(Sample) - 1)) : 0;
template <class Sample>
constexpr int kMaxSample = kMinSample<Sample> + (1 << 8 * sizeof(Sample)) - 1;

template <class Sample>
PIXRUSH_HOST_DEVICE Sample saturate(int value) {
  const int raised = value > kMinSample<Sample> ? value : kMinSample<Sample>;
  return static_cast<Sample>(raised < kMaxSample<Sample> ? raised : kMaxSample<Sample>);
}

// Integer results round ties to even and saturate, and a NaN becomes the type's minimum.
template <class Sample>
PIXRUSH_HOST_DEVICE Sample from_float(float value) {
  if constexpr (std::is_same_v<Sample, Half>) {
    return to_half(value);
  } else if constexpr (std::is_same_v<Sample, float>) {
    return value;
  } else {
    constexpr auto kMin = static_cast<float>(kMinSample<Sample>);
    constexpr auto kMax = static_cast<float>(kMaxSample<Sample>);
    constexpr float kRounder = 0x1.8p23F;  // One ulp of this number is 1.
    const float raised = value > kMin ? value : kMin;
    return static_cast<Sample>(bits_as<u32>((raised < kMax ? raised : kMax) + kRounder));
  }
}

// Returns visit(Sample{}) for an image's type.
template <class Visit>
auto with_sample_type(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::uint8:
      return visit(u8{});
    case DType::uint16:
      return visit(u16{});
    case DType::int16:
      return visit(i16{});
    case DType::float16:
      return visit(Half{});
    default:
      return visit(float{});
  }
}

constexpr bool is_floating(DType dtype) {
  return dtype == DType::float16 || dtype == DType::float32 || dtype == DType::bfloat16;
}

}  // namespace pixrush
