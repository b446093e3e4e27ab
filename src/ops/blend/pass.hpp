// One pass of Burt and Adelson's multi-band blend, between adjacent levels: its parameters and
// its arithmetic. Host and device code share this file.
//
// Levels lie on an unbounded plane, on which everything outside an image is empty. Pixel i of a
// level is centred on pixel 2i - 1 of the next finer level, so that no coordinate is negative.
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
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool intersects(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
  [[nodiscard]] Box intersection(const Box& other) const {
    return {left > other.left ? left : other.left, top > other.top ? top : other.top,
            right < other.right ? right : other.right,
            bottom < other.bottom ? bottom : other.bottom};
  }
};

// Planes consist of whole patches, so the pixels of a patch need no bounds checks.
constexpr int kPatchWidth = 4;
constexpr int kPatchHeight = 2;
constexpr int kMaxChannels = 4;

// The part of an image that is on the canvas. `pixels` and `mask` start at the box's top left.
struct alignas(16) Layer {
  Box box;
  Rows pixels;
  Rows mask;  // `data` is null if every pixel has full weight.
  DType mask_dtype;
  float mask_scale;
  size_t first_square = 0;  // Used only if the layer has a mask and fringes are detected.
  // The kernels set this flag if the mask contains a 0. Otherwise they neither write nor read the
  // layer's marks.
  bool has_masked_pixels = false;
  // Whether the pitches are at least 16 bytes and fit 32 bits, as the fastest loads need.
  bool has_usual_pitches = false;
};

// One level of a layer or of the canvas, as floats in scratch memory. Each row holds its planes in
// sequence: one for each channel and then, in a layer, the weight and the coverage.
struct alignas(16) Planes {
  Box box;
  size_t first;
};
constexpr int kExtraPlanes = 2;

// A block of the merge kernel computes one tile. Tiles start at multiples of their size.
constexpr int kTileWidth = 112;
constexpr int kTileHeight = 28;

// A grid over the canvas, whose cells consist of whole tiles. Each cell lists, in ascending order,
// the layers that its pixels depend on, on their own level and on the next coarser one.
struct CellGrid {
  const u32* starts;  // The start of each cell's list in `layers`, and then the end of the last.
  const u32* layers;
  int first_tile_row;
  int cells_x;
  int width_bits;  // A cell has 2^width_bits x 2^height_bits tiles.
  int height_bits;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int at_tile(int column, int row) const {
    return ((row - first_tile_row) >> height_bits) * cells_x + (column >> width_bits);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int at(int x, int y) const {
    return at_tile(x / kTileWidth, y / kTileHeight);
  }

  template <class Visit>
  void for_each(const Box& box, const Visit& visit) const {
    const int first = at(box.left, box.top);
    const int columns = at(box.right - 1, box.top) - first + 1;
    for (int row = first; row <= at(box.left, box.bottom - 1); row += cells_x) {
      for (int cell = row; cell < row + columns; ++cell) {
        visit(cell);
      }
    }
  }
};

struct Level {
  const Planes* layers;  // Null on level 0, which is the input images, and past the coarsest level.
  Planes canvas;
};

// Which masked pixels (those of weight 0) are valid image content.
enum class MaskedPolicy { none, unless_fringe, all };

// These types are defined in fringe.hpp.
struct SquareBits;
struct SquareMarks;

// A reduce pass computes the coarse level of each layer. A merge pass computes the fine level of
// the canvas. The kernels make two levels in a pass, and so also use the coarser level.
struct Pass {
  const Layer* layers;
  float* memory;
  Level fine;
  Level coarse;
  Level coarser;
  CellGrid cells;  // The grid of the fine level.
  Box area;        // The part of the canvas that a merge pass computes.
  // `squares` and `marks` are null unless the fine level is level 0 and fringes are detected.
  SquareBits* squares;
  SquareMarks* marks;
  Rows out;
  DType dtype;
  int channels;
  float max_value;  // The upper limit of an integer result.
  MaskedPolicy masked_policy;
  bool has_only_byte_masks;

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_images() const { return fine.layers == nullptr; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_coarsest() const { return coarse.layers == nullptr; }

  // These functions return the address of pixel (x, y) in the first plane.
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

// Each level's weights are scaled by 1/16 rather than 1/256, and a mask's weights are clamped. Over
// 16 levels, neither the faintest corner of a fringe nor the heaviest interior then leaves the
// range of a float, and a pixel with weight is expanded only from pixels that have weight too.
constexpr int kMaxBands = 16;
constexpr float kLevelScale = 1.0F / 16;

PIXRUSH_HOST_DEVICE float weight_of(float mask, float scale) {
  const float weight = mask * scale;
  const float bounded = weight < 0x1p32F ? weight : 0x1p32F;
  return weight >= 0x1p-32F ? bounded : 0;
}

PIXRUSH_HOST_DEVICE bool is_finite(float value) { return (bits_as<u32>(value) << 1) < 0xFF000000; }

// The product is exact, so the fused and the unfused form round alike.
PIXRUSH_HOST_DEVICE float plus_four_times(float sum, float value) {
#ifdef __CUDA_ARCH__
  return __fmaf_rn(4, value, sum);
#else
  return sum + 4 * value;
#endif
}

// The binomial filter in two parts: the taps 1 4 6, and then the taps 4 1.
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

// A sum of premultiplied colours times this factor is their mean. This normalised convolution
// extrapolates the colours into the area that is not covered.
PIXRUSH_HOST_DEVICE float reciprocal_or_zero(float coverage) {
  return zero_unless(coverage > 0, 1 / (coverage + zero_unless(coverage == 0, 1)));
}

// EXPAND: these functions compute fine pixels 2i and 2i + 1 from coarse pixels i, i + 1 and i + 2.
constexpr float kEvenScale = 0.5F;
constexpr float kOddScale = 0.125F;
PIXRUSH_HOST_DEVICE float even_taps(float a, float b) { return a + b; }
PIXRUSH_HOST_DEVICE float odd_taps(float a, float b, float c) { return a + c + 6 * b; }
PIXRUSH_HOST_DEVICE float expand_even(float a, float b) { return even_taps(a, b) * kEvenScale; }
PIXRUSH_HOST_DEVICE float expand_odd(float a, float b, float c) {
  return odd_taps(a, b, c) * kOddScale;
}

// A running mean is exact while all its values are equal, whereas a sum and a division are not.
PIXRUSH_HOST_DEVICE float update_mean(float mean, float value, float fraction) {
  return mean + zero_unless(fraction > 0, (value - mean) * fraction);
}

template <class Sample>
PIXRUSH_HOST_DEVICE Sample to_output_sample(float value, float max_value) {
  if constexpr (std::is_same_v<Sample, u8> || std::is_same_v<Sample, u16>) {
    return from_float<Sample>(value < max_value ? value : max_value);
  } else {
    return from_float<Sample>(value);
  }
}

constexpr u32 kThreads = 128;

// Returns the coarse pixels that the box's patches are reduced into, which are also those that the
// patches are expanded from.
PIXRUSH_HOST_DEVICE Box coarser_box(const Box& fine) {
  const auto round_to_patches = [](const Box& box) {
    return Box{box.left & -kPatchWidth, box.top & -kPatchHeight,
               (box.right + kPatchWidth - 1) & -kPatchWidth,
               (box.bottom + kPatchHeight - 1) & -kPatchHeight};
  };
  const Box box = round_to_patches(fine);
  return round_to_patches({box.left / 2, box.top / 2, box.right / 2 + 2, box.bottom / 2 + 2});
}

// In a reduce pass, a lane moves down a strip: one column of a band of a layer's coarser level.
// The bands lie end to end in a layer's warps. Before each band, and at the start of each warp, a
// few lanes only supply values to their neighbours.
constexpr u32 kHaloLanes = 3;
constexpr u32 kWarpStrips = 32 - kHaloLanes;

struct Strips {
  gpu::BatchParams<u32> layers;
  int max_rows;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int bands_in(const Box& coarser) const {
    return (coarser.height() + max_rows - 1) / max_rows;
  }
};

// `layers` lists the layers that have masks, each with square_blocks() thread blocks.
PIXRUSH_NEEDS_CUDA(void find_fringes(const Pass& pass, const gpu::BatchParams<u32>& layers,
                                     gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void reduce_layers(const Pass& pass, const Strips& strips,
                                      gpu::Workspace workspace, Stream stream));
PIXRUSH_NEEDS_CUDA(void merge_layers(const Pass& pass, int multiprocessors, Stream stream));

}  // namespace pixrush::ops::blend
