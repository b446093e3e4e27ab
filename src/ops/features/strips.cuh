// Readers for the bilinear samples and the gradients of a strip of a window, from the top down.
#pragma once

#include "gpu/device/block.cuh"
#include "gpu/device/intrinsics.cuh"
#include "ops/features/flow.hpp"

namespace pixrush::ops::features {

struct Triple {
  int of[kStripWidth];
};

// Reads rows of pixels as words, starting at any column.
class WordRows {
 public:
  __device__ WordRows(const Level& level, int x, int y)
      : words_(reinterpret_cast<const u32*>(level.at(x & ~3, y))),
        pitch_words_(level.pitch_bytes / 4),
        shift_(8 * (x & 3)) {}

  // Returns the `index`th group of four pixels of the current row.
  [[nodiscard]] __device__ u32 word(int index) const {
    return __funnelshift_r(__ldg(words_ + index), __ldg(words_ + index + 1), shift_);
  }
  __device__ void advance() { words_ += pitch_words_; }
  __device__ u32 next() {
    const u32 first = word(0);
    advance();
    return first;
  }

 private:
  const u32* words_;
  u32 pitch_words_;
  u32 shift_;
};

class Bilinear {
 public:
  __device__ explicit Bilinear(const WindowPosition& position)
      : upper_(gpu::half_words(position.weights[0], position.weights[1])),
        lower_(gpu::half_words(position.weights[2], position.weights[3])) {}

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

// A part of a window: kStripWidth columns and `rows` rows, starting at (x, y).
struct Strip {
  int x;
  int y;
  int rows;
};

class SampleRows {
 public:
  __device__ SampleRows(const Level& level, const WindowPosition& position, const Strip& strip)
      : words_(level, position.x + strip.x, position.y + strip.y),
        bilinear_(position),
        above_(words_.next()) {}

  __device__ Triple next() {
    const u32 below = words_.next();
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

// Scharr gradients are computed on demand, since the windows cover too little of a level for a
// gradient image to pay off. The gradients are zero outside the image and right of the window.
class GradientRows {
 public:
  __device__ GradientRows(const Level& level, const WindowPosition& position, const Strip& strip,
                          int window)
      : words_(level, position.x + strip.x - 1, position.y + strip.y - 1),
        position_(position),
        y_(position.y + strip.y),
        height_(level.height) {
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      in_image_[i] =
          mask_if(static_cast<u32>(position.x + strip.x + i) < static_cast<u32>(level.width));
      in_window_[i] = mask_if(strip.x + i < window);
    }
    slide();
    slide();
    upper_ = next_gradients();
  }

  // Returns the next row, with gradients of zero unless `is_used`.
  __device__ GradientRow next(bool is_used) {
    const PixelGradients lower = next_gradients();
    const auto inner = [](const Pixels& row) { return __byte_perm(row.of[0], row.of[1], 0x6321); };
    GradientRow row{Bilinear(position_)(inner(rows_[0]), inner(rows_[1])), {}, {}};
#pragma unroll
    for (int i = 0; i < kStripWidth; ++i) {
      row.x.of[i] = interpolate(upper_.x + i, lower.x + i) & in_window_[i] & mask_if(is_used);
      row.y.of[i] = interpolate(upper_.y + i, lower.y + i) & in_window_[i] & mask_if(is_used);
    }
    upper_ = lower;
    return row;
  }

 private:
  static constexpr int kColumns = kStripWidth + 1;

  // Pixels 0 to 3 and 2 to 5, where pixel 0 is just left of the strip. Each word serves two
  // columns.
  struct Pixels {
    u32 of[2];
  };
  // The gradients at integer positions.
  struct PixelGradients {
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
    words_.advance();
  }

  __device__ PixelGradients next_gradients() {
    slide();
    const int row_in_image = mask_if(static_cast<u32>(y_++) < static_cast<u32>(height_));
    PixelGradients gradients;
#pragma unroll
    for (int i = 0; i < kColumns; ++i) {
      const auto convolve = [&](int row, int left, int middle, int right, int sum) {
        return gpu::dot_signed_bytes(rows_[row].of[i / 2], taps(left, middle, right, i), sum);
      };
      const int x = convolve(0, -3, 0, 3, convolve(1, -10, 0, 10, convolve(2, -3, 0, 3, 0)));
      const int y = convolve(2, 3, 10, 3, 0) - convolve(0, 3, 10, 3, 0);
      gradients.x[i] = x & in_image_[i] & row_in_image;
      gradients.y[i] = y & in_image_[i] & row_in_image;
    }
    return gradients;
  }

  __device__ int interpolate(const int* upper, const int* lower) const {
    return ((1 << (kWeightBits - 1)) + upper[0] * position_.weights[0] +
            upper[1] * position_.weights[1] + lower[0] * position_.weights[2] +
            lower[1] * position_.weights[3]) >>
           kWeightBits;
  }

  WordRows words_;
  WindowPosition position_;
  int y_;
  int height_;
  int in_image_[kColumns];
  int in_window_[kColumns];
  Pixels rows_[3] = {};
  PixelGradients upper_;
};

}  // namespace pixrush::ops::features
