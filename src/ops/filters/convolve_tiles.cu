// The general convolution, for any sample types. A thread owns part of a column of outputs, so each
// sample that it reads from the tile serves a whole column of weights. Channels are only a stride.
#include "gpu/device/intrinsics.cuh"
#include "ops/filters/tile.cuh"

namespace pixrush::ops::filters {
namespace convolve_tiles_kernel {

using gpu::kWarpSize;

constexpr int kThreadRows = 16;
constexpr int kThreads = kTileSamples * kTileRows / kThreadRows;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kResidentBlocks = 4;
// Each warp loads this many rows before it stores any. More would not fit in its registers.
constexpr int kRowsInFlight = 3;
constexpr int kLaneColumns = kTilePitch / kWarpSize;
// The index of a separable kernel's horizontal weights in shared memory, after the vertical ones.
constexpr int kFirstHorizontal = 2 * kSliceRows;

// The rectangle of weights for which a tile of samples is loaded.
struct Subkernel {
  int left;
  int top;
  int width;
  int height;
};

template <class Value, class Visit>
__device__ __forceinline__ void with_type(DType dtype, const Visit& visit) {
  if (dtype == DType::uint16) {
    visit(u16{});
  } else if constexpr (std::is_same_v<Value, u32>) {
    visit(u32{});
  } else if (dtype == DType::float32) {
    visit(float{});
  } else if (dtype == DType::uint8) {
    visit(u8{});
  } else if (dtype == DType::int16) {
    visit(i16{});
  } else {
    visit(Half{});
  }
}

// Calls visit(integral_constant) with the count, clamped to [kMin, kMax].
template <int kMax, int kMin = 1, class Visit>
__device__ __forceinline__ void with_count(int count, const Visit& visit) {
  constexpr int kMiddle = (kMin + kMax) / 2;
  if constexpr (kMin == kMax) {
    visit(std::integral_constant<int, kMax>{});
  } else if (count <= kMiddle) {
    with_count<kMiddle, kMin>(count, visit);
  } else {
    with_count<kMax, kMiddle + 1>(count, visit);
  }
}

__device__ __forceinline__ int max_subkernel_width(int channels) {
  return (channels == 3 ? kMaxHalo / 3 : kMaxHalo >> channels / 2) + 1;
}

// The source rows and columns of a subkernel's samples. Null and -1 stand for the border constant.
struct Sources {
  static constexpr int kRows = kThreads - kTilePitch;
  const u8* rows[kRows];
  int columns[kTilePitch];
};

__device__ __forceinline__ void find_sources(Sources& sources, const Tile& tile,
                                             Subkernel subkernel) {
  const FilterParams& params = tile.params;
  if (const int i = threadIdx.x; i < kTilePitch) {
    const int left = tile.left + (subkernel.left - params.width / 2) * params.channels;
    const bool is_needed = i < tile.samples + (subkernel.width - 1) * params.channels;
    sources.columns[i] = is_needed ? border_sample_index(left + i, tile.in.width, params) : -1;
  } else {
    sources.rows[i - kTilePitch] = source_row(tile, subkernel.top + i - kTilePitch);
  }
}

template <class Sample, class Value>
__device__ __forceinline__ void load_samples(Value* to, const Sources& sources, int rows,
                                             float border_value) {
  const int lane = threadIdx.x % kWarpSize;
  const auto constant = border_constant<Sample>(border_value);
  int xs[kLaneColumns];
#pragma unroll
  for (int j = 0; j < kLaneColumns; ++j) {
    xs[j] = sources.columns[lane + j * kWarpSize];
  }
#pragma unroll 1
  for (int first = threadIdx.x / kWarpSize; first < rows; first += kRowsInFlight * kWarps) {
    Sample samples[kRowsInFlight][kLaneColumns];
#pragma unroll
    for (int i = 0; i < kRowsInFlight; ++i) {
      const int y = first + i * kWarps;
      const auto* row = reinterpret_cast<const Sample*>(y < rows ? sources.rows[y] : nullptr);
#pragma unroll
      for (int j = 0; j < kLaneColumns; ++j) {
        samples[i][j] =
            row == nullptr || xs[j] < 0 ? constant : *assume_global(row + static_cast<u32>(xs[j]));
      }
    }
#pragma unroll
    for (int k = 0; k < kRowsInFlight * kLaneColumns; ++k) {
      if (const int y = first + k / kLaneColumns * kWarps; y < rows) {
        to[y * kTilePitch + lane + k % kLaneColumns * kWarpSize] =
            value_of<Value>(samples[k / kLaneColumns][k % kLaneColumns]);
      }
    }
  }
}

// Loads the weights column by column, kSliceRows apart. For a separable kernel, see
// kFirstHorizontal.
template <class Value>
__device__ __forceinline__ void load_weights(Value* to, const Tile& tile, Subkernel subkernel,
                                             const ParamTable& table, gpu::Workspace workspace) {
  const int width = tile.params.width;
  const int count = subkernel.width * subkernel.height;
  if (tile.params.is_separable) {
    if (const int i = threadIdx.x; i < width + subkernel.height) {
      to[i < width ? kFirstHorizontal + i : i - width] =
          bits_as<Value>(table.word(workspace, tile.first_weight + i));
    }
    return;
  }
#pragma unroll 1
  for (u32 i = threadIdx.x; i < static_cast<u32>(count); i += kThreads) {
    const u32 x = i % subkernel.width;
    const u32 y = i / subkernel.width;
    to[x * kSliceRows + y] = bits_as<Value>(table.word(
        workspace, tile.first_weight + (subkernel.top + y) * width + subkernel.left + x));
  }
}

// Each warp replaces rows of the tile by their horizontal sums.
template <class Value>
__device__ __forceinline__ void sum_horizontal(Value* values, const Value* weights,
                                               const Tile& tile) {
  constexpr int kLaneOutputs = kTileSamples / kWarpSize;
  const FilterParams& params = tile.params;
  for (int y = threadIdx.x / kWarpSize; y < tile.rows + params.height - 1; y += kWarps) {
    Value* row = values + y * kTilePitch + threadIdx.x % kWarpSize;
    Value sums[kLaneOutputs] = {};
    for (int tap = 0; tap < params.width; ++tap) {
#pragma unroll
      for (int j = 0; j < kLaneOutputs; ++j) {
        sums[j] = multiply_add(weights[tap], row[tap * params.channels + j * kWarpSize], sums[j]);
      }
    }
    __syncwarp();
#pragma unroll
    for (int j = 0; j < kLaneOutputs; ++j) {
      row[j * kWarpSize] = sums[j];
    }
  }
}

template <int kHeight, class Value>
__device__ __forceinline__ void add_column(SumOf<Value> (&sums)[kThreadRows], const Value* column,
                                           const Value* weights) {
#pragma unroll
  for (int y = 0; y < kThreadRows + kHeight - 1; ++y) {
    const Value value = column[y * kTilePitch];
#pragma unroll
    for (int tap = 0; tap < kHeight; ++tap) {
      if (y - tap >= 0 && y - tap < kThreadRows) {
        sums[y - tap] = multiply_add(weights[tap], value, sums[y - tap]);
      }
    }
  }
}

__device__ __forceinline__ void add_columns(float (&sums)[kThreadRows], const float* column,
                                            const float* weights, Subkernel subkernel,
                                            int channels) {
  with_count<kSliceRows>(subkernel.height, [&](auto height) {
#pragma unroll 1
    for (int x = 0; x < subkernel.width; ++x) {
      add_column<height.value>(
          sums, column + x * channels,
          static_cast<const float*>(__builtin_assume_aligned(weights + x * kSliceRows, 16)));
    }
  });
}

__device__ __forceinline__ void add_columns(u64 (&sums)[kThreadRows], const u32* column,
                                            const u32* weights, Subkernel subkernel, int channels) {
#pragma unroll 1
  for (int x = 0; x < subkernel.width; ++x) {
#pragma unroll 1
    for (int y = 0; y < min(subkernel.height, kSliceRows); ++y) {
      add_column<1>(sums, column + x * channels + y * kTilePitch, weights + x * kSliceRows + y);
    }
  }
}

template <class Value>
__device__ __forceinline__ void store_column(SumOf<Value> (&sums)[kThreadRows], const Tile& tile,
                                             int x, int y) {
  constexpr bool kIsFloat = std::is_same_v<Value, float>;
  if constexpr (kIsFloat) {
    finish(sums, tile.params);
    if (tile.params.truncates) {
#pragma unroll
      for (float& sum : sums) {
        sum = truncf(sum);
      }
    }
  }
  with_type<Value>(tile.params.to, [&]<class Sample>(Sample) {
    u8* at = assume_global(tile.out.row(tile.top + y) + (tile.left + x) * sizeof(Sample));
    const size_t pitch_bytes = tile.out.pitch_bytes;
    const int rows = tile.rows - y;
#pragma unroll
    for (int i = 0; i < kThreadRows; ++i, at += pitch_bytes) {
      Sample sample;
      if constexpr (kIsFloat) {
        sample = from_float<Sample>(sums[i]);
      } else {
        sample = narrowed<Sample>(sums[i]);
      }
      if (i < rows) {
        *reinterpret_cast<Sample*>(at) = sample;
      }
    }
  });
}

template <class Value>
__device__ __forceinline__ void load_tile(Value* weights, Value* values, const Tile& tile,
                                          Subkernel subkernel, bool needs_weights,
                                          const ParamTable& table, gpu::Workspace workspace) {
  auto& sources = gpu::shared<Sources>();
  find_sources(sources, tile, subkernel);
  __syncthreads();
  if (needs_weights) {
    load_weights(weights, tile, subkernel, table, workspace);
  }
  with_type<Value>(tile.params.from, [&]<class Sample>(Sample) {
    load_samples<Sample>(values, sources, tile.rows + subkernel.height - 1,
                         tile.params.border_value);
  });
  __syncthreads();
}

// Prefetches a tile's samples into the L2 cache. The neighbouring tiles prefetch its halo.
__device__ __forceinline__ void prefetch(const Tile& tile) {
  constexpr u32 kThreadsPerRow = kThreads / kTileRows;
  constexpr u32 kThreadBytes = 64;
  const u32 bytes = tile.params.sample_bytes;
  const auto y = static_cast<int>(threadIdx.x / kThreadsPerRow);
  if (const u32 first = threadIdx.x % kThreadsPerRow * kThreadBytes;
      y < tile.rows && first < tile.samples * bytes) {
    gpu::prefetch_l2(tile.in.row(tile.top + y) + tile.left * bytes + first);
  }
}

// `has_new_weights` says that the weights differ from the previous tile's. `next` may be null.
template <class Value>
__device__ __forceinline__ void convolve_tile(const Tile& tile, bool has_new_weights,
                                              const Tile* next, const ParamTable& table,
                                              gpu::Workspace workspace) {
  const FilterParams& params = tile.params;
  auto* const weights = gpu::dynamic_shared<Value>();
  Value* const values = weights + kSubkernelWeights;
  const int x = threadIdx.x % kTileSamples;
  const int y = threadIdx.x / kTileSamples * kThreadRows;
  const bool has_results = x < tile.samples && y < tile.rows;
  const int max_width = max_subkernel_width(params.channels);
  const bool is_unsplit =
      params.is_separable || (params.height <= kSliceRows && params.width <= max_width);
  SumOf<Value> sums[kThreadRows] = {};
  for (Subkernel subkernel{}; subkernel.top < params.height;) {
    subkernel.width = min(max_width, params.width - subkernel.left);
    subkernel.height =
        params.is_separable ? params.height : min(kSliceRows, params.height - subkernel.top);
    load_tile(weights, values, tile, subkernel, has_new_weights || !is_unsplit, table, workspace);
    if (subkernel.left + subkernel.top == 0 && next != nullptr) {
      prefetch(*next);
    }
    if (params.is_separable) {
      sum_horizontal(values, weights + kFirstHorizontal, tile);
      __syncthreads();
    }
    // Only a separable kernel, which is now one column of weights, has more than one slice here.
    for (int top = 0; has_results && top < subkernel.height; top += kSliceRows) {
      add_columns(sums, values + (y + top) * kTilePitch + x, weights + top,
                  {0, 0, params.is_separable ? 1 : subkernel.width, subkernel.height - top},
                  params.channels);
    }
    subkernel.left += subkernel.width;
    if (subkernel.left == params.width) {
      subkernel = {0, subkernel.top + subkernel.height, 0, 0};
    }
  }
  if (has_results) {
    store_column<Value>(sums, tile, x, y);
  }
}

// More tiles per block leave multiprocessors idle at the end of the launch.
constexpr u32 kMaxBlockTiles = 3;

struct BlockTiles {
  Tile all[kMaxBlockTiles];
};

// Looking up a tile takes as long as filtering it, so a block looks up all its tiles at once.
template <class Value>
__global__ void __launch_bounds__(kThreads, gpu::clamp_blocks_per_sm(kThreads, kResidentBlocks))
    convolve_block_tiles(gpu::DependentLaunch start, const __grid_constant__ Launch launch,
                         gpu::Workspace workspace) {
  auto& tiles = gpu::shared<BlockTiles>().all;
  const u32 count = divide_up(launch.jobs.blocks - blockIdx.x, gridDim.x);
  if (!launch.is_all_inlined()) {
    start.wait();
  }
  if (threadIdx.x < count) {
    const auto [job, index, repeat] =
        launch.jobs.locate_repeated(workspace, blockIdx.x + threadIdx.x * gridDim.x);
    tiles[threadIdx.x] = tile_of(job, index, repeat, launch, workspace);
  }
  __syncthreads();
  start.wait();
  prefetch(tiles[0]);
#pragma unroll 1
  for (u32 i = 0; i < count; ++i) {
    convolve_tile<Value>(tiles[i], i == 0 || tiles[i].first_weight != tiles[i - 1].first_weight,
                         i + 1 < count ? &tiles[i + 1] : nullptr, launch.table, workspace);
  }
}

}  // namespace convolve_tiles_kernel

// The blocks have about equally many tiles, and come in whole waves.
void convolve_tiles(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace convolve_tiles_kernel;
  const u32 tiles = launch.jobs.blocks;
  const u32 wave = launch.multiprocessors * kResidentBlocks;
  const u32 tiles_per_block = divide_up(tiles, wave * divide_up(tiles, wave * kMaxBlockTiles));
  gpu::launch_dependent(
      launch.variant.method == Method::floats ? convolve_block_tiles<float>
                                              : convolve_block_tiles<u32>,
      gpu::user_stream_grid(divide_up(tiles, tiles_per_block), kThreads, launch.shared_bytes),
      stream, launch, workspace);
}

}  // namespace pixrush::ops::filters
