// The merge pass. A level of the canvas is the weighted mean of the layers' levels, each corrected
// by the expanded difference between the canvas and that layer on the next coarser level.
//
// A block first computes the part of the coarse canvas that its tile needs, in shared memory, and
// then the tile. On both levels, half a warp computes a row of patches. Each lane takes two of its
// four coarse columns from the next lane, so the last lanes of a half only supply values.
#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "ops/blend/sources.cuh"

namespace pixrush::ops::blend {
namespace merge_layers_kernel {

// The number of coarse rows that a patch is expanded from.
constexpr int kCoarseRows = 3;
constexpr int kRowLanes = gpu::kWarpSize / 2;
constexpr int kWarpRows = 2 * kPatchHeight;
// A warp computes a part of the tile at a time.
constexpr int kPartWidth = kTileWidth / 2;
constexpr int kTileParts = 2 * kTileHeight / kWarpRows;
// On level 0, a warp's next part lies this many rows below.
constexpr int kNextPartRows = kThreads / gpu::kWarpSize / 2 * kWarpRows;
constexpr int kCoarseWidth = kTileWidth / 2 + kPatchWidth;
constexpr int kCoarseHeight = kTileHeight / 2 + 2;
static_assert(kCoarseWidth < kRowLanes * kPatchWidth &&
              kCoarseHeight == kThreads / kRowLanes * kPatchHeight);

template <int kColors>
struct Patch {
  Quad<kColors> rows[kPatchHeight];
};

template <int kColors>
struct alignas(16) CoarseTile {
  float of[kCoarseHeight][kColors][kRowLanes * kPatchWidth];
};

// Planes of floats, from a lane's first coarse pixel.
struct CoarsePixels {
  const float* first;
  int plane_floats;
  int row_floats;

  [[nodiscard]] __device__ __forceinline__ float2 pair(int plane, int row) const {
    return *reinterpret_cast<const float2*>(first + plane * plane_floats +
                                            row * static_cast<std::ptrdiff_t>(row_floats));
  }
};

// Only a patch without weight has its coarse pixels outside the box, and it may take any others.
__device__ __forceinline__ CoarsePixels coarse_pixels(const Pass& pass, const Planes& planes,
                                                      int count, int x, int y) {
  const Box& box = planes.box;
  const int row_floats = count * box.width();
  return {
      gpu::assume_global(
          pass.memory + planes.first +
          static_cast<size_t>(clamp_to(y / 2 - box.top, box.height() - kCoarseRows)) * row_floats +
          clamp_to(x / 2 - box.left, box.width() - 2)),
      box.width(), row_floats};
}

// A lane's two columns of the coarse pixels that its patch is expanded from, in one plane.
struct CoarsePairs {
  float2 rows[kCoarseRows];
};

// Adds the expanded difference between the canvas and the layer in one plane. If kScalesLast, the
// factors of both directions are applied at the end, which changes only denormal numbers.
template <bool kScalesLast>
__device__ __forceinline__ void add_correction(const CoarsePixels& canvas, const CoarsePairs& layer,
                                               int plane, float (&upper)[kPatchWidth],
                                               float (&lower)[kPatchWidth]) {
  float differences[kCoarseRows][2];
#pragma unroll
  for (int row = 0; row < kCoarseRows; ++row) {
    const float2 canvas_pair = canvas.pair(plane, row);
    differences[row][0] = canvas_pair.x - layer.rows[row].x;
    differences[row][1] = canvas_pair.y - layer.rows[row].y;
  }
  float even[4];
  float odd[4];
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    even[i] = even_taps(differences[0][i], differences[1][i]) * (kScalesLast ? 1 : kEvenScale);
    odd[i] = odd_taps(differences[0][i], differences[1][i], differences[2][i]) *
             (kScalesLast ? 1 : kOddScale);
    even[i + 2] = gpu::shuffle(even[i], threadIdx.x + 1);
    odd[i + 2] = gpu::shuffle(odd[i], threadIdx.x + 1);
  }
  const auto add = [](float& value, float sum, float scale_x, float scale_y) {
    value = kScalesLast ? __fmaf_rn(sum, scale_x * scale_y, value) : value + sum * scale_x;
  };
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    add(upper[2 * i], even_taps(even[i], even[i + 1]), kEvenScale, kEvenScale);
    add(lower[2 * i], even_taps(odd[i], odd[i + 1]), kEvenScale, kOddScale);
    add(upper[2 * i + 1], odd_taps(even[i], even[i + 1], even[i + 2]), kOddScale, kEvenScale);
    add(lower[2 * i + 1], odd_taps(odd[i], odd[i + 1], odd[i + 2]), kOddScale, kOddScale);
  }
}

// The running mean of a lane's patch. The lanes of a warp add each layer together. kEndsInBytes
// holds for the two finest levels of 8-bit images: there the weights are far from the ends of a
// float's range, and denormal colours cannot affect the result.
template <class Source, bool kEndsInBytes>
class PatchMean {
 public:
  static constexpr int kColors = Source::kColors;

  // The warp computes the pixels of `part` on `level`.
  __device__ __forceinline__ PatchMean(const Pass& pass, const Level& level, const Level& coarse,
                                       const Box& part)
      : pass_(pass),
        level_(level),
        coarse_(coarse),
        part_(part),
        x_(part.left + static_cast<int>(threadIdx.x % kRowLanes) * kPatchWidth),
        y_(part.top + static_cast<int>(threadIdx.x % gpu::kWarpSize / kRowLanes) * kPatchHeight) {}

  [[nodiscard]] __device__ int x() const { return x_; }
  [[nodiscard]] __device__ int y() const { return y_; }
  [[nodiscard]] __device__ bool is_in_part() const { return x_ < part_.right; }
  [[nodiscard]] __device__ const Quad<kColors>& row(int index) const { return mean_.rows[index]; }

  // Adds the layers of a cell's list that intersect the part.
  __device__ __forceinline__ void add_layers(u32 first, u32 end, const CoarsePixels& canvas) {
#pragma unroll 1
    for (; first < end; first += gpu::kWarpSize) {
      const u32 entry = first + threadIdx.x % gpu::kWarpSize;
      const u32 index = pass_.cells.layers[min(entry, end - 1)];
      const Box box = Source::box_of(pass_, level_, index);
#pragma unroll 1
      for (u32 lanes = __ballot_sync(gpu::kAllLanes, entry < end && box.intersects(part_));
           lanes != 0; lanes &= lanes - 1) {
        add_layer(gpu::shuffle(index, __ffs(static_cast<int>(lanes)) - 1), canvas);
      }
    }
  }

 private:
  __device__ __forceinline__ void add_layer(u32 index, const CoarsePixels& canvas) {
    const Planes planes = coarse_.layers != nullptr ? coarse_.layers[index] : Planes{};
    const Source source(pass_, level_, index, x_);
    // All loads of a layer are in flight at once, although it may turn out to have no weight here.
    const int channels = Source::channels(pass_);
    CoarsePairs pairs[kColors] = {};
    if (coarse_.layers != nullptr) {
      const CoarsePixels layer = coarse_pixels(pass_, planes, channels + kExtraPlanes, x_, y_);
#pragma unroll
      for (int i = 0; i < kColors * kCoarseRows; ++i) {
        if (i / kCoarseRows < channels) {
          pairs[i / kCoarseRows].rows[i % kCoarseRows] =
              layer.pair(i / kCoarseRows, i % kCoarseRows);
        }
      }
    }
    const typename Source::Fetched rows[] = {source.fetch(pass_, y_), source.fetch(pass_, y_ + 1)};
    if constexpr (Source::kAreImages) {
      source.prefetch(y_ + kNextPartRows + static_cast<int>(threadIdx.x % kPatchHeight));
    }
    Patch<1> weights{{source.weights(rows[0]), source.weights(rows[1])}};
    if constexpr (Source::kAreImages) {
      if ((rows[0].marks | rows[1].marks) != 0) {
        attenuate(weights.rows[0].of[0], rows[0].marks);
        attenuate(weights.rows[1].of[0], rows[1].marks);
      }
    }
    u32 weight_bits = 0;
    for_each_pixel(
        [&](int row, int i) { weight_bits |= __float_as_uint(weights.rows[row].of[0][i]); });
    if (__ballot_sync(gpu::kAllLanes, weight_bits != 0 && is_in_part()) == 0) {
      return;
    }
    Patch<kColors> colors{{Source::colors(rows[0]), Source::colors(rows[1])}};
    if (coarse_.layers != nullptr) {
#pragma unroll
      for (int c = 0; c < kColors; ++c) {
        if (c < channels) {
          add_correction<kEndsInBytes>(canvas, pairs[c], c, colors.rows[0].of[c],
                                       colors.rows[1].of[c]);
        }
      }
    }
    if (is_empty_) {
      update<true>(weights, colors);
    } else {
      update<false>(weights, colors);
    }
    is_empty_ = false;
  }

  template <bool kIsFirst>
  __device__ __forceinline__ void update(const Patch<1>& weights, const Patch<kColors>& colors) {
    for_each_pixel([&](int row, int i) {
      const float weight = weights.rows[row].of[0][i];
      float& total = totals_.rows[row].of[0][i];
      total = kIsFirst ? weight : total + weight;
      float fraction = weight > 0 ? 1 : 0;
      if constexpr (!kIsFirst && kEndsInBytes) {
        fraction = gpu::divide_moderate(weight, fmaxf(total, 0x1p-100F));
      } else if (!kIsFirst && weight > 0 && weight != total) {
        fraction = weight / total;
      }
#pragma unroll
      for (int c = 0; c < kColors; ++c) {
        float& mean = mean_.rows[row].of[c][i];
        const float color = colors.rows[row].of[c][i];
        if constexpr (Source::kAreFinite) {
          mean = kIsFirst ? color * fraction : mean + (color - mean) * fraction;
        } else {
          mean = update_mean(kIsFirst ? 0 : mean, color, fraction);
        }
      }
    });
  }

  template <class Visit>
  __device__ __forceinline__ static void for_each_pixel(const Visit& visit) {
#pragma unroll
    for (int i = 0; i < kPatchHeight * kPatchWidth; ++i) {
      visit(i / kPatchWidth, i % kPatchWidth);
    }
  }

  const Pass& pass_;
  const Level& level_;
  const Level& coarse_;
  Box part_;
  int x_;
  int y_;
  bool is_empty_ = true;
  Patch<kColors> mean_{};
  Patch<1> totals_{};
};

// The first kThreads threads of a block call this.
template <class Source>
__device__ __forceinline__ void merge_coarse_tile(const Pass& pass, const Box& tile, u32 first,
                                                  u32 end, CoarseTile<Source::kColors>& coarse) {
  const int top = tile.top / 2 + static_cast<int>(gpu::uniform_warp_index()) * kWarpRows;
  PatchMean<typename Source::CoarseSource, Source::kAreFinite> mean(
      pass, pass.coarse, pass.coarser,
      {tile.left / 2, top, tile.left / 2 + kCoarseWidth, top + kWarpRows});
  mean.add_layers(
      first, end,
      coarse_pixels(pass, pass.coarser.canvas, Source::channels(pass), mean.x(), mean.y()));
#pragma unroll
  for (int i = 0; i < kPatchHeight * Source::kColors; ++i) {
    const int row = i / Source::kColors;
    const int c = i % Source::kColors;
    store_plane(&coarse.of[mean.y() - tile.top / 2 + row][c][mean.x() - tile.left / 2],
                mean.row(row).of[c]);
  }
}

// A block has at least kThreads threads, and at most a warp for each part of its tile.
constexpr u32 kMaxThreads = kTileParts * gpu::kWarpSize;

template <class Source>
__global__ void __launch_bounds__(Source::kAreImages ? kThreads : kMaxThreads,
                                  Source::kAreImages&& Source::kColors <= 3 ? 4 : 1)
    merge_tiles(gpu::DependentLaunch start, const __grid_constant__ Pass pass, u32 tiles_x) {
  constexpr int kColors = Source::kColors;
  const auto column = static_cast<int>(blockIdx.x % tiles_x);
  const int row = pass.area.top / kTileHeight + static_cast<int>(blockIdx.x / tiles_x);
  const Box tile{column * kTileWidth, row * kTileHeight, (column + 1) * kTileWidth,
                 (row + 1) * kTileHeight};
  start.wait();
  const int cell = pass.cells.at_tile(column, row);
  const u32 first = pass.cells.starts[cell];
  const u32 end = pass.cells.starts[cell + 1];
  if (!Source::kAreImages && first == end) {
    return;  // No layer reads this part of the canvas.
  }
  auto& coarse = gpu::shared<CoarseTile<kColors>>();
  if (!pass.is_coarsest() && threadIdx.x < kThreads) {
    merge_coarse_tile<Source>(pass, tile, first, end, coarse);
  }
  __syncthreads();
#pragma unroll 1
  for (auto part = static_cast<int>(gpu::uniform_warp_index()); part < kTileParts;
       part += static_cast<int>(blockDim.x / gpu::kWarpSize)) {
    const int left = tile.left + part % 2 * kPartWidth;
    const int top = tile.top + part / 2 * kWarpRows;
    const Box box{left, top, left + kPartWidth, top + kWarpRows};
    if (!box.intersects(pass.area)) {
      continue;
    }
    PatchMean<Source, Source::kAreFinite> mean(pass, pass.fine, pass.coarse, box);
    mean.add_layers(first, end,
                    {&coarse.of[(mean.y() - tile.top) / 2][0][(mean.x() - tile.left) / 2],
                     kRowLanes * kPatchWidth, kColors * kRowLanes * kPatchWidth});
#pragma unroll
    for (int i = 0; i < kPatchHeight; ++i) {
      const int y = mean.y() + i;
      if (mean.is_in_part() && pass.area.intersects({mean.x(), y, mean.x() + 1, y + 1})) {
        Source::store(pass, mean.x(), y, mean.row(i));
      }
    }
  }
}

}  // namespace merge_layers_kernel

void merge_layers(const Pass& pass, int multiprocessors, Stream stream) {
  using namespace merge_layers_kernel;
  const u32 tiles_x = divide_up(pass.area.right, kTileWidth);
  const u32 blocks =
      tiles_x * (divide_up(pass.area.bottom, kTileHeight) - pass.area.top / kTileHeight);
  // On a small level, more warps shorten the chain of dependent loads.
  u32 threads = kThreads;
  if (!pass.has_images() && blocks <= 2U * multiprocessors) {
    threads = blocks <= static_cast<u32>(multiprocessors) ? kMaxThreads : kMaxThreads / 2;
  }
  with_source(pass, [&](auto source) {
    gpu::launch_dependent(merge_tiles<typename decltype(source)::type>,
                          gpu::user_stream_grid(blocks, threads), stream, pass, tiles_x);
  });
}

}  // namespace pixrush::ops::blend
