// Reading a strip of a window, from the top down: its bilinear samples and its gradients.
#pragma once

#include "gpu/device/intrinsics.cuh"
#include "gpu/device/warp_total.cuh"
#include "ops/features/flow.hpp"

namespace pixrush::ops::features {

struct Triple {
  int of[kStripWidth];
};

// Pixels from any column on, as whole words.
class WordRows {
 public:
  __device__ WordRows(const Level& level, int x, int y)
      : words_(reinterpret_cast<const u32*>(level.at(x & ~3, y))),
        pitch_words_(level.pitch_bytes / 4),
        shift_(8 * (x & 3)) {}

  // The `index`th four pixels of this row.
  [[nodiscard]] __device__ u32 word(int index) const {
    return __funnelshift_r(__ldg(words_ + index), __ldg(words_ + index + 1), shift_);
  }
  __device__ void go_down() { words_ += pitch_words_; }
  __device__ u32 take() {
    const u32 first = word(0);
    go_down();
    return first;
  }

 private:
  const u32* words_;
  u32 pitch_words_;
  u32 shift_;
};

class Bilinear {
 public:
  __device__ explicit Bilinear(const Spot& spot)
      : upper_(gpu::half_words(spot.weights[0], spot.weights[1])),
        lower_(gpu::half_words(spot.weights[2], spot.weights[3])) {}

  __device__ Triple operator()(u32 above, u32 below) const {
    return {{sample<0>(above, below), sample<0>(above >> 8, below >> 8), sample<1>(above, below)}};
  }

 private:
  // The last weight takes the remainder, and so may be -1.
  template <int kHalf>
  [[nodiscard]] __device__ int sample(u32 above, u32 below) const {
    const u32 upper = gpu::dot_pair<i16, kHalf>(upper_, above, 1 << (kSampleShift - 1));
    return static_cast<int>(gpu::dot_pair<i16, kHalf>(lower_, below, upper)) >> kSampleShift;
  }

  u32 upper_;
  u32 lower_;
};

// Part of a window: `rows` from (x, y) on.
struct Strip {
  int x;
  int y;
  int rows;
};

class SampleRows {
 public:
  __device__ SampleRows(const Level& level, const Spot& spot, const Strip& strip)
      : words_(level, spot.x + strip.x, spot.y + strip.y), bilinear_(spot), above_(words_.take()) {}

  __device__ Triple next() {
    const u32 below = words_.take();
    const Triple samples = bilinear_(above_, below);
    above_ = below;
    return samples;
  }

 private:
  WordRows words_;
  Bilinear bilinear_;
  u32 above_;
};

__device__ __forceinline__ int mask_if(bool condition) { return condition ? -1 : 0; }

struct GradientRow {
  Triple samples;
  Triple x;
  Triple y;
};

// Scharr's gradients are made as they are needed, since windows cover too little of a level for an
// image of them to pay. They are zero outside the image, and right of the window.
class GradientRows {
 public:
  __device__ GradientRows(const Level& level, const Spot& spot, const Strip& strip, int window)
      : words_(level, spot.x + strip.x - 1, spot.y + strip.y - 1),
        spot_(spot),
        y_(spot.y + strip.y),
        height_(level.height) {
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      in_image_[i] =
          mask_if(static_cast<u32>(spot.x + strip.x + i) < static_cast<u32>(level.width));
      in_window_[i] = mask_if(strip.x + i < window);
    }
    slide();
    slide();
    upper_ = next_whole();
  }

  // A row that does not count has no gradients.
  __device__ GradientRow next(bool counts) {
    const Whole lower = next_whole();
    const auto inner = [](const Pixels& row) { return __byte_perm(row.of[0], row.of[1], 0x6321); };
    GradientRow row{Bilinear(spot_)(inner(rows_[0]), inner(rows_[1])), {}, {}};
#pragma unroll
    for (int i = 0; i < kStripWidth; ++i) {
      row.x.of[i] = between(upper_.x + i, lower.x + i) & in_window_[i] & mask_if(counts);
      row.y.of[i] = between(upper_.y + i, lower.y + i) & in_window_[i] & mask_if(counts);
    }
    upper_ = lower;
    return row;
  }

 private:
  static constexpr int kColumns = kStripWidth + 1;

  // From the one left of the strip on, pixels 0 to 3 and 2 to 5. Each word serves two columns.
  struct Pixels {
    u32 of[2];
  };
  // The gradients at whole pixels.
  struct Whole {
    int x[kColumns];
    int y[kColumns];
  };

  __device__ static constexpr u32 taps(int left, int middle, int right, int column) {
    return static_cast<u32>((left & 255) | (middle & 255) << 8 | (right & 255) << 16)
           << 8 * (column % 2);
  }

  __device__ void slide() {
    const u32 first = words_.word(0);
    rows_[0] = rows_[1];
    rows_[1] = rows_[2];
    rows_[2] = {{first, __byte_perm(first, words_.word(1), 0x5432)}};
    words_.go_down();
  }

  __device__ Whole next_whole() {
    slide();
    const int row_in_image = mask_if(static_cast<u32>(y_++) < static_cast<u32>(height_));
    Whole whole;
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      const auto weigh = [&](int row, int left, int middle, int right, int sum) {
        return gpu::dot_signed_bytes(rows_[row].of[i / 2], taps(left, middle, right, i), sum);
      };
      const int x = weigh(0, -3, 0, 3, weigh(1, -10, 0, 10, weigh(2, -3, 0, 3, 0)));
      const int y = weigh(2, 3, 10, 3, 0) - weigh(0, 3, 10, 3, 0);
      whole.x[i] = x & in_image_[i] & row_in_image;
      whole.y[i] = y & in_image_[i] & row_in_image;
    }
    return whole;
  }

  __device__ int between(const int* upper, const int* lower) const {
    return ((1 << (kWeightBits - 1)) + upper[0] * spot_.weights[0] + upper[1] * spot_.weights[1] +
            lower[0] * spot_.weights[2] + lower[1] * spot_.weights[3]) >>
           kWeightBits;
  }

  WordRows words_;
  Spot spot_;
  int y_;
  int height_;
  int in_image_[kColumns];
  int in_window_[kColumns];
  Pixels rows_[3] = {};
  Whole upper_;
};

}  // namespace pixrush::ops::features
