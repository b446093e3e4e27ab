// From one level of a pyramid to the next: the work and its arithmetic. For host and device.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::pyramid {

// An image of the caller's, or one in working memory that is not leased yet.
struct Place {
  Rows rows;  // Without data if it is in working memory, and without a width if there is none.
  size_t offset_bytes;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool exists() const { return rows.width > 0; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE Rows at(u8* memory) const {
    return {rows.data != nullptr ? rows.data : memory + offset_bytes, rows.pitch_bytes, rows.width,
            rows.height};
  }
};

// Going down, `out` is `in`, reduced. Going up, it is `base` plus or minus `in`, enlarged, and
// either of those may be absent.
struct Step {
  Place in;
  Place base;
  Place out;
  int channels;
  bool subtracts;
};

// What the steps of one launch have in common.
struct Variant {
  bool is_up;
  DType from;  // Of `in` and `base`.
  DType to;
  int byte_channels;  // 0 unless it only reduces or only enlarges samples of 8 bits.
};

template <class In, class Out = In>
using Sum = std::conditional_t<std::is_integral_v<In> && std::is_integral_v<Out>, int, float>;

template <class Value, class Sample>
PIXRUSH_HOST_DEVICE Value value_of(Sample sample) {
  if constexpr (std::is_integral_v<Value>) {
    return sample;
  } else {
    return to_float(sample);
  }
}

// Going down, both borders are `reflect101`. `index` is at most two past an end.
PIXRUSH_HOST_DEVICE int reflected(int index, int size) {
  const int distance = index < 0 ? -index : index;
  return clamp_to(distance < size ? distance : 2 * (size - 1) - distance, size - 1);
}

// Going up, OpenCV reflects at the start and repeats at the end.
PIXRUSH_HOST_DEVICE int lopsided(int index, int size) {
  return clamp_to(index < 0 ? 1 : index, size - 1);
}

template <class Value>
PIXRUSH_HOST_DEVICE Value weigh_five(Value a, Value b, Value c, Value d, Value e) {
  return static_cast<Value>(a + e + 4 * (b + d) + 6 * c);
}

// The enlarged sample at `b`, and that between two.
template <class Value>
PIXRUSH_HOST_DEVICE Value weigh_three(Value a, Value b, Value c) {
  return static_cast<Value>(a + c + 6 * b);
}
template <class Value>
PIXRUSH_HOST_DEVICE Value weigh_two(Value a, Value b) {
  return static_cast<Value>(4 * (a + b));
}

// Integers round halves up.
template <int kBits, class Value>
PIXRUSH_HOST_DEVICE Value scaled_down(Value sum) {
  if constexpr (std::is_integral_v<Value>) {
    return static_cast<Value>(static_cast<Value>(sum + (1 << (kBits - 1))) >> kBits);
  } else {
    return sum * (1.0F / (1 << kBits));
  }
}
constexpr int kDownBits = 8;
constexpr int kUpBits = 6;

template <class Sample, class Value>
PIXRUSH_HOST_DEVICE Sample sample_of(Value value) {
  if constexpr (std::is_integral_v<Value>) {
    return saturate<Sample>(value);
  } else {
    return from_float<Sample>(value);
  }
}

// A step up's result. What is absent is 0.
template <class Value>
PIXRUSH_HOST_DEVICE Value combined(bool subtracts, Value base, Value enlarged_sum) {
  const Value enlarged = scaled_down<kUpBits>(enlarged_sum);
  return static_cast<Value>(subtracts ? base - enlarged : base + enlarged);
}

// The type of a Laplacian level. A float holds a 16-bit difference with its 6 bits of fraction.
constexpr DType signed_type(DType dtype) {
  return dtype == DType::uint8 ? DType::int16 : DType::float32;
}

// Of a pyramid that goes down to a single pixel.
constexpr int all_levels(int longer_side) {
  int levels = 1;
  for (int rest = longer_side - 1; rest > 0; rest /= 2) {
    ++levels;
  }
  return levels;
}

// Whether levels of `from` collapse to `to`.
constexpr bool collapses_to(DType from, DType to) {
  return from == DType::float32 || (from == DType::int16 && !is_floating(to));
}

// Calls visit(In{}, Out{}) for the types of a step up.
template <class Visit>
void with_types_up(const Variant& variant, const Visit& visit) {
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

// How the kernels share a step. A thread walks down a strip of the smaller image's rows. With bytes
// it takes a group of four of that image's pixels, and otherwise, as near the sides, one column of
// the result's samples.
struct Walk {
  Step step;
  u32 strip_rows;
  u32 strips;
  u32 groups;
  u32 columns;
};

constexpr u32 kThreads = 128;
constexpr int kGroupPixels = 4;
// Groups read whole words, and so keep this far from the smaller image's sides.
constexpr int kMarginGroups = 2;

using Walks = gpu::BatchParams<Walk>;

PIXRUSH_NEEDS_CUDA(void take_steps(const Walks& all, const Variant& variant,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::pyramid
