// Convolution of bytes or halves on tensor cores. A row of 128 results is one product: its left
// factor is the row of samples, cut into 16 overlapping stretches, and its right one is banded.
#include "gpu/pairs.cuh"
#include "gpu/tensor_cores.cuh"
#include "ops/filters/tile.cuh"

namespace pixrush::ops::filters {
namespace {

using gpu::kWarpSize;

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kStripSamples = 16 * kBandResults;
// Each warp loads so many rows before it stores any. That is all of them up to nine rows of
// weights.
constexpr int kRowsInFlight = 10;
constexpr int kLaneWords = kPitchWords / kWarpSize;
// With 8 rows of results, these fill a thread's registers.
constexpr int kMostBandRows = 8;

template <class Sample>
struct Shape {
  static constexpr int kBytes = sizeof(Sample);
  static constexpr int kPlanes = Bands{kBytes}.planes();
  static constexpr int kBandWords = Bands{kBytes}.words_each();
  static constexpr int kRowWords = kPlanes * kBandWords;
  static constexpr int kSamples = kTileBytes / kBytes;
  static constexpr int kResidentBlocks = kBytes == 1 ? 4 : 6;
  using Number = std::conditional_t<kBytes == 1, int, float>;
};

// Where a tile's rows come from. Shared memory has no room for more of them.
struct Sources {
  const u8* rows[kThreads];
};
static_assert(round_up(kMostSharedBytes / (kPitchWords * sizeof(u32)), kRowsInFlight* kWarps) <=
              kThreads);

// The words of a tile's rows that lie so far within the image's that they can be put together from
// aligned ones. The others are filled sample by sample.
struct Interior {
  int first_word;
  int end_word;
};

template <class Sample>
__device__ __forceinline__ void load_interior(u32* to, const Sources& sources, int left, int rows,
                                              Interior interior, const Setting& setting) {
  const int lane = threadIdx.x % kWarpSize;
  const u32 outside = gpu::round_pair<Sample>(setting.border_value, setting.border_value) *
                      (sizeof(Sample) == 1 ? 0x10001U : 1U);
  const std::ptrdiff_t lane_bytes = left * Shape<Sample>::kBytes + 4 * lane;
  bool is_inside[kLaneWords];
#pragma unroll
  for (int j = 0; j < kLaneWords; ++j) {
    const int word = lane + j * kWarpSize;
    is_inside[j] = word >= interior.first_word && word < interior.end_word;
  }
#pragma unroll 1
  for (int first = threadIdx.x / kWarpSize; first < rows; first += kRowsInFlight * kWarps) {
    u32 words[kRowsInFlight][kLaneWords][2];
    u32 shifts[kRowsInFlight];
#pragma unroll
    for (int i = 0; i < kRowsInFlight; ++i) {
      const u8* row = sources.rows[first + i * kWarps];
      const size_t start = reinterpret_cast<size_t>(row) + lane_bytes;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const auto* aligned = reinterpret_cast<const u32*>(start / 4 * 4);
      shifts[i] = 8 * start;
#pragma unroll
      for (int k = 0; k < 2 * kLaneWords; ++k) {
        words[i][k / 2][k % 2] = is_inside[k / 2] && row != nullptr
                                     ? __ldg(aligned + k / 2 * kWarpSize + k % 2)
                                     : outside;
      }
    }
#pragma unroll
    for (int k = 0; k < kRowsInFlight * kLaneWords; ++k) {
      const int i = k / kLaneWords;
      const int j = k % kLaneWords;
      if (const int row = first + i * kWarps; row < rows) {
        to[row * kPitchWords + lane + j * kWarpSize] =
            __funnelshift_r(words[i][j][0], words[i][j][1], shifts[i]);
      }
    }
  }
}

// All words of the rows are written, since a weight of zero does not cancel a NaN.
template <class Sample>
__device__ __forceinline__ void load_samples(u32* to, const Tile& tile, const Sources& sources,
                                             int rows) {
  constexpr int kBytes = sizeof(Sample);
  constexpr int kEach = sizeof(u32) / kBytes;
  const Setting& setting = tile.setting;
  const int left = tile.left - setting.width / 2 * setting.channels;
  const int samples = tile.samples + (setting.width - 1) * setting.channels;
  const int words = divide_up(samples, kEach);
  const int first_word = min(max(6 - left * kBytes, 0) / 4, words);
  const int bytes_left = (tile.in.width * setting.channels - left) * kBytes;
  const int end_word = max(min(bytes_left / 4 - 1, words), first_word);
  load_interior<Sample>(to, sources, left, rows, {first_word, end_word}, setting);

  const u32 edge_samples = (words - end_word + first_word) * kEach;
  if (edge_samples == 0) {
    return;
  }
  __syncthreads();
#pragma unroll 1
  for (u32 i = threadIdx.x; i < edge_samples * rows; i += kThreads) {
    const auto row = static_cast<int>(i / edge_samples);
    const auto edge = static_cast<int>(i % edge_samples);
    const int column = edge < first_word * kEach ? edge : edge + (end_word - first_word) * kEach;
    const int x = source_sample(left + column, tile.in.width, setting);
    if (const auto* from = reinterpret_cast<const Sample*>(sources.rows[row]);
        x >= 0 && from != nullptr) {
      reinterpret_cast<Sample*>(to + row * kPitchWords)[column] = *in_global(from + x);
    }
  }
}

// A lane's share of one row of weights, and of the products with it.
template <class Sample>
struct Band {
  gpu::RightFactor planes[Shape<Sample>::kPlanes];
};

template <class Sample>
struct Products {
  typename Shape<Sample>::Number planes[Shape<Sample>::kPlanes][4];

  __device__ __forceinline__ void add(gpu::LeftFactor samples, const Band<Sample>& band) {
#pragma unroll
    for (int plane = 0; plane < Shape<Sample>::kPlanes; ++plane) {
      gpu::add_product(planes[plane], samples, band.planes[plane]);
    }
  }
  [[nodiscard]] __device__ __forceinline__ float sum(int i) const {
    if constexpr (Shape<Sample>::kPlanes == 1) {
      return planes[0][i];
    } else {
      // Unsigned, since rows past the image's end hold anything.
      return static_cast<float>(
          static_cast<int>(static_cast<u32>(planes[1][i]) * 256 + planes[0][i]));
    }
  }
};

template <class Sample>
__device__ __forceinline__ Band<Sample> read_band(const u32* words) {
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 first_byte = (kBandResults - lane / 4) * sizeof(Sample) + 4 * (lane % 4);
  Band<Sample> band;
#pragma unroll
  for (int i = 0; i < 2 * Shape<Sample>::kPlanes; ++i) {
    const u32* at = words + first_byte / 4 + i / 2 * Shape<Sample>::kBandWords + i % 2 * 4;
    band.planes[i / 2].words[i % 2] = __funnelshift_r(at[0], at[1], 8 * first_byte);
  }
  return band;
}

template <class Sample>
__device__ __forceinline__ gpu::LeftFactor read_samples(const u32* strip, int row, int step) {
  constexpr int kHalf = kStripSamples / 2 * sizeof(Sample) / 4;
  const u32* at = strip + row * kPitchWords + step * (kStepBytes / 4);
  return {{at[0], at[kHalf], at[4], at[kHalf + 4]}};
}

template <class Sample, int kHeight, int kRows>
__device__ __forceinline__ void add_rows(Products<Sample> (&products)[kRows], const u32* strip,
                                         const u32* weights) {
  Band<Sample> bands[kHeight];
#pragma unroll
  for (int tap = 0; tap < kHeight; ++tap) {
    bands[tap] = read_band<Sample>(weights + tap * Shape<Sample>::kRowWords);
  }
#pragma unroll
  for (int y = 0; y < kRows + kHeight - 1; ++y) {
    const gpu::LeftFactor samples = read_samples<Sample>(strip, y, 0);
#pragma unroll
    for (int tap = 0; tap < kHeight; ++tap) {
      if (y - tap >= 0 && y - tap < kRows) {
        products[y - tap].add(samples, bands[tap]);
      }
    }
  }
}

template <class Sample, int kRows>
__device__ __forceinline__ void sum_whole(float (&sums)[4 * kRows], const u32* strip,
                                          const u32* weights, const Setting& setting) {
  const int steps = Bands{sizeof(Sample)}.steps(setting);
  Products<Sample> products[kRows] = {};
  for (int step = 0; step < steps; ++step) {
    for (int top = 0; top < setting.height; top += kMostBandRows) {
      with_count<kMostBandRows>(setting.height - top, [&](auto height) {
        add_rows<Sample, height.value>(
            products, strip + top * kPitchWords + step * (kStepBytes / 4),
            weights + (step * setting.height + top) * Shape<Sample>::kRowWords);
      });
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * kRows; ++i) {
    sums[i] = products[i / 4].sum(i % 4);
  }
}

// The tensor cores sum along a row. A lane then has the same columns of every row, and sums down.
template <class Sample, int kHeight, int kRows, bool kIsNarrow>
__device__ __forceinline__ void add_run(float (&sums)[4 * kRows], const u32* strip,
                                        const u32* across, int steps, const u32* down) {
  constexpr int kRowWords = Shape<Sample>::kRowWords;
  const Band<Sample> first = read_band<Sample>(across);
  const Band<Sample> second = read_band<Sample>(across + kRowWords);
  float weights[kHeight];
#pragma unroll
  for (int tap = 0; tap < kHeight; ++tap) {
    weights[tap] = __uint_as_float(down[tap]);
  }
#pragma unroll
  for (int y = 0; y < kRows + kHeight - 1; ++y) {
    Products<Sample> products{};
    products.add(read_samples<Sample>(strip, y, 0), first);
    if constexpr (!kIsNarrow) {
      products.add(read_samples<Sample>(strip, y, 1), second);
#pragma unroll 1
      for (int step = 2; step < steps; ++step) {
        products.add(read_samples<Sample>(strip, y, step),
                     read_band<Sample>(across + step * kRowWords));
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * kHeight; ++i) {
      if (const int row = y - i / 4; row >= 0 && row < kRows) {
        sums[4 * row + i % 4] =
            __fmaf_rn(weights[i / 4], products.sum(i % 4), sums[4 * row + i % 4]);
      }
    }
  }
}

template <class Sample, int kRows>
__device__ __forceinline__ void sum_separable(float (&sums)[4 * kRows], const u32* strip,
                                              const u32* weights, const Setting& setting) {
  const int steps = Bands{sizeof(Sample)}.steps(setting);
  const u32* down = weights + steps * Shape<Sample>::kRowWords;
  for (int top = 0; top < setting.height;) {
    const int run = run_down(setting.height - top, steps);
    if (const u32* rows = strip + top * kPitchWords; steps > 1 && run == 15) {
      add_run<Sample, 15, kRows, false>(sums, rows, weights, steps, down + top);
    } else if (steps > 1) {
      add_run<Sample, 7, kRows, false>(sums, rows, weights, steps, down + top);
    } else if (run == 7) {
      add_run<Sample, 7, kRows, true>(sums, rows, weights, steps, down + top);
    } else {
      add_run<Sample, 3, kRows, true>(sums, rows, weights, steps, down + top);
    }
    top += run;
  }
}

// A lane has two neighbours in each half of the strip.
template <class Sample, int kRows>
__device__ __forceinline__ void store_strip(float (&sums)[4 * kRows], const Tile& tile, int left,
                                            int top) {
  using Pair = gpu::Pair<Sample>;
  using Bits = std::conditional_t<sizeof(Sample) == 1, u8, u16>;
  finish(sums, tile.setting);
  Pair pairs[kRows][2];
#pragma unroll
  for (int i = 0; i < 2 * kRows; ++i) {
    pairs[i / 2][i % 2] = gpu::round_pair<Sample>(sums[2 * i], sums[2 * i + 1]);
  }
  const int x = left + 2 * static_cast<int>(threadIdx.x % kWarpSize);
  u8* at = in_global(tile.out.row(tile.top + top) + (tile.left + x) * sizeof(Sample));
  const int rows = tile.rows - top;
  const int columns = tile.samples - x;
  const size_t pitch_bytes = tile.out.pitch_bytes;
  if (left + kStripSamples <= tile.samples && kRows <= rows &&
      (reinterpret_cast<size_t>(at) | pitch_bytes) % sizeof(Pair) == 0) {
#pragma unroll
    for (int y = 0; y < kRows; ++y, at += pitch_bytes) {
      reinterpret_cast<Pair*>(at)[0] = pairs[y][0];
      reinterpret_cast<Pair*>(at)[kWarpSize] = pairs[y][1];
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < 4 * kRows; ++i) {
    const int column = i % 4 / 2 * 2 * kWarpSize + i % 2;
    if (i / 4 < rows && column < columns) {
      reinterpret_cast<Bits*>(at + i / 4 * pitch_bytes)[column] =
          static_cast<Bits>(pairs[i / 4][i % 4 / 2] >> 8 * sizeof(Sample) * (i % 2));
    }
  }
}

template <class Sample, bool kIsSeparable>
__device__ __forceinline__ void multiply_tile(const Tile& tile, const u32* weights,
                                              const u32* samples) {
  constexpr int kStrips = Shape<Sample>::kSamples / kStripSamples;
  // A separable kernel repeats the sums along the rows that two warps share, so it takes more.
  constexpr int kRows = kTileRows / kWarps * (kIsSeparable ? kStrips : 1);
  constexpr int kGroups = kTileRows / kRows;
  const int lane = threadIdx.x % kWarpSize;
#pragma unroll 1
  for (int task = threadIdx.x / kWarpSize; task < kStrips * kGroups; task += kWarps) {
    const int left = task / kGroups * kStripSamples;
    const int top = task % kGroups * kRows;
    if (left >= tile.samples || top >= tile.rows) {
      break;
    }
    const u32* strip = samples + top * kPitchWords +
                       (left + lane / 4 * kBandResults) * Shape<Sample>::kBytes / 4 + lane % 4;
    float sums[4 * kRows] = {};
    if constexpr (kIsSeparable) {
      sum_separable<Sample, kRows>(sums, strip, weights, tile.setting);
    } else {
      sum_whole<Sample, kRows>(sums, strip, weights, tile.setting);
    }
    store_strip<Sample, kRows>(sums, tile, left, top);
  }
}

template <class Sample, bool kIsSeparable>
__global__ void __launch_bounds__(kThreads, Shape<Sample>::kResidentBlocks)
    multiply_own_tiles(const __grid_constant__ Launch launch, gpu::Workspace workspace) {
  auto& sources = gpu::shared<Sources>();
  u32* const weights = gpu::dynamic_shared<u32>();
  for_own_tiles<kThreads, Shape<Sample>::kSamples>(
      launch, workspace, [&](const Tile& tile, bool is_new, const auto& fetch_next) {
        const int rows = tile.rows + Bands{sizeof(Sample)}.filled_height(tile.setting) - 1;
        const int row = threadIdx.x;
        sources.rows[row] = row < rows ? source_row(tile, row) : nullptr;
        __syncthreads();
        const int weight_words = Bands{sizeof(Sample)}.words(tile.setting);
#pragma unroll 1
        for (int i = threadIdx.x; is_new && i < weight_words; i += kThreads) {
          weights[i] = launch.table.word(workspace, tile.first_weight + i);
        }
        load_samples<Sample>(weights + weight_words, tile, sources, rows);
        __syncthreads();
        fetch_next();
        multiply_tile<Sample, kIsSeparable>(tile, weights, weights + weight_words);
      });
}

template <class Sample>
void multiply(const Launch& launch, bool is_separable, gpu::Workspace workspace, Stream stream) {
  gpu::launch_early(
      (launch.tune & 4) != 0,
      is_separable ? multiply_own_tiles<Sample, true> : multiply_own_tiles<Sample, false>,
      grid_for(launch, kThreads, Shape<Sample>::kResidentBlocks), stream, launch, workspace);
}

}  // namespace

void multiply_bands(const Launch& launch, Method method, gpu::Workspace workspace, Stream stream) {
  if (method < Method::halves) {
    multiply<u8>(launch, method == Method::separable_bytes, workspace, stream);
  } else {
    multiply<Half>(launch, method == Method::separable_halves, workspace, stream);
  }
}

}  // namespace pixrush::ops::filters
