// One step between the levels of a pyramid, which is Burt and Adelson's REDUCE (`pyrDown`) or
// EXPAND (`pyrUp`): its parameters and its arithmetic. Host and device code share this file.
#pragma once

#include <bit>
#include <compare>

#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/rows.hpp"
#include "ops/samples.hpp"

namespace pixrush::ops::pyramid {

// An image in the caller's memory, or at an offset in scratch memory that is not yet allocated.
struct ImageRef {
  Rows rows;  // `data` is null for scratch memory, and `width` is 0 if there is no image.
  size_t offset_bytes;
  size_t stack_stride_bytes;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool exists() const { return rows.width > 0; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE Rows resolve(u8* memory, u32 repeat = 0) const {
    u8* const first = rows.data != nullptr ? rows.data : memory + offset_bytes;
    return {first + repeat * stack_stride_bytes, rows.pitch_bytes, rows.width, rows.height};
  }
};

// A step down computes `out` = REDUCE(`in`). A step up computes `out` = `base` plus or minus
// EXPAND(`in`), where either operand may be absent.
struct Step {
  ImageRef in;
  ImageRef base;
  ImageRef out;
  int channels;
  bool subtracts;
};

// What the steps of one launch have in common.
struct Variant {
  bool is_up;
  DType from;  // The type of `in` and `base`.
  DType to;
  int byte_channels;  // The channel count for a plain REDUCE or EXPAND of bytes, and otherwise 0.

  auto operator<=>(const Variant&) const = default;
};

template <class In, class Out = In>
using Sum = std::conditional_t<std::is_integral_v<In> && std::is_integral_v<Out>, int, float>;

// The border rule of REDUCE. `index` is at most two pixels outside the image.
PIXRUSH_HOST_DEVICE int reflect101(int index, int size) {
  const int distance = index < 0 ? -index : index;
  return clamp_to(distance < size ? distance : 2 * (size - 1) - distance, size - 1);
}

// The border rule of EXPAND: OpenCV reflects at the start and replicates at the end.
PIXRUSH_HOST_DEVICE int expand_border(int index, int size) {
  return clamp_to(index < 0 ? 1 : index, size - 1);
}

template <class Value>
PIXRUSH_HOST_DEVICE Value binomial5(Value a, Value b, Value c, Value d, Value e) {
  return static_cast<Value>(a + e + 4 * (b + d) + 6 * c);
}

// The two phases of EXPAND. An even output lies on `b`, and an odd output between `a` and `b`.
template <class Value>
PIXRUSH_HOST_DEVICE Value expand_even(Value a, Value b, Value c) {
  return static_cast<Value>(a + c + 6 * b);
}
template <class Value>
PIXRUSH_HOST_DEVICE Value expand_odd(Value a, Value b) {
  return static_cast<Value>(4 * (a + b));
}

// Divides by 2^kBits. Integers are rounded half up.
template <int kBits, class Value>
PIXRUSH_HOST_DEVICE Value descale(Value sum) {
  if constexpr (std::is_integral_v<Value>) {
    return static_cast<Value>(static_cast<Value>(sum + (1 << (kBits - 1))) >> kBits);
  } else {
    return sum * (1.0F / (1 << kBits));
  }
}
constexpr int kReduceShift = 8;
constexpr int kExpandShift = 6;

template <class Sample, class Value>
PIXRUSH_HOST_DEVICE Sample sample_of(Value value) {
  if constexpr (std::is_integral_v<Value>) {
    return saturate<Sample>(value);
  } else {
    return from_float<Sample>(value);
  }
}

// Returns the result of a step up. An absent operand is passed as 0.
template <class Value>
PIXRUSH_HOST_DEVICE Value combine_with_base(bool subtracts, Value base, Value expanded_sum) {
  const Value expanded = descale<kExpandShift>(expanded_sum);
  return static_cast<Value>(subtracts ? base - expanded : base + expanded);
}

// The type of a Laplacian level. A float holds a 16-bit difference with its 6 bits of fraction.
constexpr DType laplacian_type(DType dtype) {
  return dtype == DType::uint8 ? DType::int16 : DType::float32;
}

// Returns the number of levels of a pyramid that ends in a single pixel.
constexpr int full_pyramid_levels(int longer_side) {
  return longer_side > 1 ? 1 + static_cast<int>(std::bit_width(longer_side - 1U)) : 1;
}

// Returns whether levels of type `from` can be collapsed to an image of type `to`.
constexpr bool collapses_to(DType from, DType to) {
  return from == DType::float32 || (from == DType::int16 && !is_floating(to));
}

// Calls visit(In{}, Out{}) for the types of a step up.
template <class Visit>
void with_expand_types(const Variant& variant, const Visit& visit) {
  with_sample_type(variant.from, [&]<class In>(In in) {
    with_sample_type(variant.to, [&]<class Out>(Out out) {
      using Signed = std::conditional_t<std::is_same_v<In, u8>, i16, float>;
      if constexpr (std::is_same_v<In, Out> || std::is_same_v<Out, Signed> ||
                    std::is_same_v<In, float> ||
                    (std::is_same_v<In, i16> && std::is_integral_v<Out>)) {
        visit(in, out);
      }
    });
  });
}

// How a step is divided among threads. Each thread moves down a strip of the smaller image's rows.
// With 8-bit samples, a thread handles a group of four pixels of that image. With other types, and
// near the left and right edges, it handles one column of output samples.
struct StepTiling {
  Step step;
  u32 strip_rows;
  u32 strips;
  u32 groups;
  u32 columns;
};

constexpr u32 kThreads = 128;
constexpr int kGroupPixels = 4;
// Groups read whole words, so they stay this many groups away from the left and right edges.
constexpr int kMarginGroups = 2;

using StepBatch = gpu::BatchParams<StepTiling>;

PIXRUSH_NEEDS_CUDA(void launch_steps(const StepBatch& batch, const Variant& variant,
                                     gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::pyramid
