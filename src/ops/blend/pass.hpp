// One pass of a blend, from a level to its neighbour: its data and its arithmetic. For host and
// device.
//
// Levels lie on a plane without borders, on which all that is outside an image is empty. Pixel i of
// a level is centred on pixel 2i - 1 of the finer one, so that no coordinate is negative.
#pragma once

#include "core/samples.hpp"
#include "gpu/device/batch_params.hpp"
#include "gpu/driver/needs_cuda.hpp"
#include "ops/rows.hpp"

namespace pixrush::ops::blend {

struct Box {
  int left;
  int top;
  int right;
  int bottom;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int width() const { return right - left; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int height() const { return bottom - top; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_empty() const { return left >= right || top >= bottom; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool meets(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
  [[nodiscard]] Box within(const Box& other) const {
    return {left > other.left ? left : other.left, top > other.top ? top : other.top,
            right < other.right ? right : other.right,
            bottom < other.bottom ? bottom : other.bottom};
  }
};

// Planes are made of whole patches, so that a patch needs no check of its pixels.
constexpr int kPatchWidth = 4;
constexpr int kPatchHeight = 2;
constexpr int kMaxChannels = 4;

// The part of an image that is on the canvas. Its rows start at the box's corner.
struct Layer {
  Box box;
  Rows pixels;
  Rows mask;  // Without data if it is full.
  DType mask_dtype;
  float mask_scale;
  size_t first_square = 0;  // If it has a mask, and the blend looks for fringes.
  // The kernels set this if its mask has a 0. Otherwise they neither write nor read its marks.
  bool hides_pixels = false;
};

// Floats in working memory. Each row has its planes one after the other: one for each channel, and
// in a layer's level then its weight and its coverage.
struct Planes {
  Box box;
  size_t first;
};
constexpr int kExtraPlanes = 2;

// A grid over the canvas, which lists for each cell the layers that meet it, in their order.
struct Cells {
  const u32* starts;  // Of each cell's list, and of what follows the last.
  const u32* layers;
  int top;
  int across;
  int width_bits;
  int height_bits;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int at(int x, int y) const {
    return ((y - top) >> height_bits) * across + (x >> width_bits);
  }

  template <class Visit>
  void for_each(const Box& box, const Visit& visit) const {
    const int first = at(box.left, box.top);
    const int columns = at(box.right - 1, box.top) - first + 1;
    for (int row = first; row <= at(box.left, box.bottom - 1); row += across) {
      for (int cell = row; cell < row + columns; ++cell) {
        visit(cell);
      }
    }
  }
};

struct Level {
  const Planes* layers;  // Null on level 0, which is the images, and past the coarsest.
  Planes canvas;
};

// Which pixels without weight are picture.
enum class Hidden { none, unless_fringe, all };

// These are in fringe.hpp.
struct Square;
struct Marks;

// Going down it makes the layers' coarse level, and going up the fine level of the canvas.
struct Pass {
  const Layer* layers;
  float* memory;
  Level fine;
  Level coarse;
  Cells cells;  // Of the fine level.
  Box area;     // What it makes of the canvas.
  // These two are null unless the fine level is the images, and `hidden` is `unless_fringe`.
  Square* squares;
  Marks* marks;
  Rows out;
  DType dtype;
  int channels;
  float largest;  // Of an integer result.
  Hidden hidden;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_images() const { return fine.layers == nullptr; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_coarsest() const { return coarse.layers == nullptr; }

  // In the first plane.
  [[nodiscard]] PIXRUSH_HOST_DEVICE float* in_layer(const Planes& planes, int x, int y) const {
    return at(planes, channels + kExtraPlanes, x, y);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE float* in_canvas(const Level& level, int x, int y) const {
    return at(level.canvas, channels, x, y);
  }

 private:
  [[nodiscard]] PIXRUSH_HOST_DEVICE float* at(const Planes& planes, int count, int x, int y) const {
    const Box& box = planes.box;
    return memory + planes.first + static_cast<size_t>(y - box.top) * (count * box.width()) +
           (x - box.left);
  }
};

// A level's weights are scaled by a 16th and not by a 256th, and a mask's are bounded. So over 16
// levels neither the faintest corner of a fringe nor the fullest middle leaves the range of a
// float, and where a pixel has weight, all that it is enlarged from has some too.
constexpr int kMaxBands = 16;
constexpr float kLevelScale = 1.0F / 16;

PIXRUSH_HOST_DEVICE float weight_of(float mask, float scale) {
  const float weight = mask * scale;
  const float bounded = weight < 0x1p32F ? weight : 0x1p32F;
  return weight >= 0x1p-32F ? bounded : 0;
}

PIXRUSH_HOST_DEVICE bool is_finite(float value) { return (bits_as<u32>(value) << 1) < 0xFF000000; }

// The product is exact, so both forms round alike.
PIXRUSH_HOST_DEVICE float plus_four_times(float sum, float value) {
#ifdef __CUDA_ARCH__
  return __fmaf_rn(4, value, sum);
#else
  return sum + 4 * value;
#endif
}

// The taps 1 4 6, and then 4 1.
PIXRUSH_HOST_DEVICE float first_taps(float a, float b, float c) {
  return plus_four_times(a, b) + 6 * c;
}
PIXRUSH_HOST_DEVICE float last_taps(float sum, float d, float e) {
  return plus_four_times(sum, d) + e;
}

// On the host, a `?:` with arithmetic in it would keep a loop from being vectorised.
PIXRUSH_HOST_DEVICE float zero_unless(bool condition, float value) {
#ifdef __CUDA_ARCH__
  return condition ? value : 0;
#else
  return bits_as<float>(bits_as<u32>(value) & -u32{condition});
#endif
}

// Times this, a sum of covered colours is their mean. That extends them over what is not covered.
PIXRUSH_HOST_DEVICE float inverse_of(float coverage) {
  return zero_unless(coverage > 0, 1 / (coverage + zero_unless(coverage == 0, 1)));
}

// Fine pixels 2i and 2i + 1, from the coarse ones from i on.
PIXRUSH_HOST_DEVICE float enlarged_even(float a, float b) { return (a + b) * 0.5F; }
PIXRUSH_HOST_DEVICE float enlarged_odd(float a, float b, float c) {
  return (a + c + 6 * b) * 0.125F;
}

// A running mean is exact while all of its values are the same, which a sum and a division are not.
PIXRUSH_HOST_DEVICE float mean_with(float mean, float value, float share) {
  return mean + zero_unless(share > 0, (value - mean) * share);
}

template <class Sample>
PIXRUSH_HOST_DEVICE Sample result_of(float value, float largest) {
  if constexpr (std::is_same_v<Sample, u8> || std::is_same_v<Sample, u16>) {
    return from_float<Sample>(value < largest ? value : largest);
  } else {
    return from_float<Sample>(value);
  }
}

// Going down, a warp walks down a strip of one layer's coarse level. Its first lane only serves the
// second, and each of the others makes two columns.
constexpr u32 kThreads = 128;
constexpr u32 kBlockStrips = kThreads / 32;
constexpr int kStripWidth = 2 * 31;

struct Strips {
  gpu::BatchParams<u32> layers;
  int rows;
};

// Going up, a thread makes a patch of the canvas.
constexpr int kTileWidth = 32 * kPatchWidth;
constexpr int kTileHeight = kThreads / 32 * kPatchHeight;

// For the layers that have masks, each with the blocks that square_blocks() gives.
PIXRUSH_NEEDS_CUDA(void find_fringes(const Pass& pass, const gpu::BatchParams<u32>& layers,
                                     gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void reduce_layers(const Pass& pass, const Strips& strips,
                                      gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void merge_layers(const Pass& pass, Stream stream));

}  // namespace pixrush::ops::blend
