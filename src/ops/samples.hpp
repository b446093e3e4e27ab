// The arithmetic on single samples that operators share, on the host and the device.
#pragma once

#include <limits>

#include "core/samples.hpp"

namespace pixrush::ops {

// Returns the full-scale sample value, which means white, opaque, or a mask's full weight.
inline int full_sample(DType dtype, int bits) {
  if (is_floating(dtype)) {
    return 1;
  }
  return dtype == DType::int16 ? kMaxSample<i16> : (1 << bits) - 1;
}

// Returns the upper limit of a value that was interpolated from such samples.
inline float max_mixed_value(DType dtype, int bits) {
  const bool has_bits = dtype == DType::uint8 || dtype == DType::uint16;
  return has_bits ? static_cast<float>((1 << bits) - 1) : std::numeric_limits<float>::infinity();
}

// These four are for samples whose type is known only at run time.
PIXRUSH_HOST_DEVICE u32 load_sample(const u8* at, u32 sample_bytes) {
  if (sample_bytes == 1) {
    return *at;
  }
  return sample_bytes == 2 ? *reinterpret_cast<const u16*>(at) : *reinterpret_cast<const u32*>(at);
}

PIXRUSH_HOST_DEVICE void store_sample(u8* at, u32 bits, u32 sample_bytes) {
  if (sample_bytes == 1) {
    *at = static_cast<u8>(bits);
  } else if (sample_bytes == 2) {
    *reinterpret_cast<u16*>(at) = static_cast<u16>(bits);
  } else {
    *reinterpret_cast<u32*>(at) = bits;
  }
}

PIXRUSH_HOST_DEVICE float float_of_bits(u32 bits, DType dtype) {
  switch (dtype) {
    case DType::int16:
      return static_cast<i16>(bits);
    case DType::float16:
      return to_float(Half{static_cast<u16>(bits)});
    case DType::float32:
      return bits_as<float>(bits);
    default:
      return static_cast<float>(bits);
  }
}

PIXRUSH_HOST_DEVICE u32 bits_of_float(float value, DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return from_float<u8>(value);
    case DType::uint16:
      return from_float<u16>(value);
    case DType::int16:
      return static_cast<u16>(from_float<i16>(value));
    case DType::float16:
      return to_half(value).bits;
    default:
      return bits_as<u32>(value);
  }
}

// Returns visit(integral_constant) for a number of channels from 1 to 4, on the host or the device.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Visit>
PIXRUSH_HOST_DEVICE auto with_channels(int channels, const Visit& visit) {
  switch (channels) {
    case 1:
      return visit(std::integral_constant<int, 1>{});
    case 2:
      return visit(std::integral_constant<int, 2>{});
    case 3:
      return visit(std::integral_constant<int, 3>{});
    default:
      return visit(std::integral_constant<int, 4>{});
  }
}

// Converts a sample to the type in which an operator computes, which is an integer or a float.
template <class Value, class Sample>
PIXRUSH_HOST_DEVICE Value value_of(Sample sample) {
  if constexpr (std::is_integral_v<Value>) {
    return sample;
  } else {
    return to_float(sample);
  }
}

// Colours are premultiplied by alpha while they are resampled. The two 8-bit functions round as
// Pillow does.
PIXRUSH_HOST_DEVICE u32 premultiplied(u32 color, u32 alpha) {
  const u32 product = color * alpha + 128;
  return (product + (product >> 8)) >> 8;
}

PIXRUSH_HOST_DEVICE u32 unpremultiplied(u32 color, u32 alpha) {
  // Float division gives the same integer part as integer division, and the host can vectorise it.
  const auto divisor = static_cast<float>(static_cast<int>(alpha == 0 ? 255 : alpha));
  return clamp_to(static_cast<int>(static_cast<float>(static_cast<int>(255 * color)) / divisor),
                  255);
}

PIXRUSH_HOST_DEVICE float premultiplied(float color, float alpha) { return color * alpha; }
PIXRUSH_HOST_DEVICE float unpremultiplied(float color, float alpha) {
  return alpha > 0 ? color / alpha : 0;
}

}  // namespace pixrush::ops
