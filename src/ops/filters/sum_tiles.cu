// Any convolution, of any types. A thread owns part of a column of samples, so each sample that it
// reads from the tile serves a whole column of weights, and channels are only a stride.
#include "gpu/device/intrinsics.cuh"
#include "ops/filters/tile.cuh"

namespace pixrush::ops::filters {
namespace sum_tiles_kernel {

using gpu::kWarpSize;

constexpr int kOwnRows = 16;
constexpr int kThreads = kTileSamples * kTileRows / kOwnRows;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kResidentBlocks = 4;
// Each warp loads so many rows before it stores any. More would not fit its registers.
constexpr int kRowsInFlight = 3;
constexpr int kLaneColumns = kTilePitch / kWarpSize;
// Of a separable kernel's weights in shared memory. Those down come first.
constexpr int kFirstAcross = 2 * kSliceRows;

// The weights that a tile of samples is loaded for.
struct Piece {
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

// Calls visit(integral_constant) for a count from 1 up. A larger one than kMax is that.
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

__device__ __forceinline__ int max_piece_width(int channels) {
  return (channels == 3 ? kMaxReach / 3 : kMaxReach >> channels / 2) + 1;
}

// Where the rows and columns of a piece's samples come from: null and -1 stand for the constant.
struct Sources {
  static constexpr int kRows = kThreads - kTilePitch;
  const u8* rows[kRows];
  int columns[kTilePitch];
};

__device__ __forceinline__ void find_sources(Sources& sources, const Tile& tile, Piece piece) {
  const Setting& setting = tile.setting;
  if (const int i = threadIdx.x; i < kTilePitch) {
    const int left = tile.left + (piece.left - setting.width / 2) * setting.channels;
    const bool is_needed = i < tile.samples + (piece.width - 1) * setting.channels;
    sources.columns[i] = is_needed ? source_sample(left + i, tile.in.width, setting) : -1;
  } else {
    sources.rows[i - kTilePitch] = source_row(tile, piece.top + i - kTilePitch);
  }
}

template <class Sample, class Value>
__device__ __forceinline__ void load_samples(Value* to, const Sources& sources, int rows,
                                             float border_value) {
  const int lane = threadIdx.x % kWarpSize;
  const auto outside = border_sample<Sample>(border_value);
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
            row == nullptr || xs[j] < 0 ? outside : *in_global(row + static_cast<u32>(xs[j]));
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

// Column by column, each kSliceRows long.
template <class Value>
__device__ __forceinline__ void load_weights(Value* to, const Tile& tile, Piece piece,
                                             const Table& table, gpu::Workspace workspace) {
  const int width = tile.setting.width;
  const int count = piece.width * piece.height;
  if (tile.setting.is_separable) {
    if (const int i = threadIdx.x; i < width + piece.height) {
      to[i < width ? kFirstAcross + i : i - width] =
          bits_as<Value>(table.word(workspace, tile.first_weight + i));
    }
    return;
  }
#pragma unroll 1
  for (u32 i = threadIdx.x; i < static_cast<u32>(count); i += kThreads) {
    const u32 x = i % piece.width;
    const u32 y = i / piece.width;
    to[x * kSliceRows + y] = bits_as<Value>(
        table.word(workspace, tile.first_weight + (piece.top + y) * width + piece.left + x));
  }
}

// A warp replaces a row by its sums.
template <class Value>
__device__ __forceinline__ void sum_across(Value* values, const Value* weights, const Tile& tile) {
  constexpr int kEach = kTileSamples / kWarpSize;
  const Setting& setting = tile.setting;
  for (int y = threadIdx.x / kWarpSize; y < tile.rows + setting.height - 1; y += kWarps) {
    Value* row = values + y * kTilePitch + threadIdx.x % kWarpSize;
    Value sums[kEach] = {};
    for (int tap = 0; tap < setting.width; ++tap) {
#pragma unroll
      for (int j = 0; j < kEach; ++j) {
        sums[j] = multiply_add(weights[tap], row[tap * setting.channels + j * kWarpSize], sums[j]);
      }
    }
    __syncwarp();
#pragma unroll
    for (int j = 0; j < kEach; ++j) {
      row[j * kWarpSize] = sums[j];
    }
  }
}

template <int kHeight, class Value>
__device__ __forceinline__ void add_column(SumOf<Value> (&sums)[kOwnRows], const Value* column,
                                           const Value* weights) {
#pragma unroll
  for (int y = 0; y < kOwnRows + kHeight - 1; ++y) {
    const Value value = column[y * kTilePitch];
#pragma unroll
    for (int tap = 0; tap < kHeight; ++tap) {
      if (y - tap >= 0 && y - tap < kOwnRows) {
        sums[y - tap] = multiply_add(weights[tap], value, sums[y - tap]);
      }
    }
  }
}

__device__ __forceinline__ void add_columns(float (&sums)[kOwnRows], const float* column,
                                            const float* weights, Piece piece, int channels) {
  with_count<kSliceRows>(piece.height, [&](auto height) {
#pragma unroll 1
    for (int x = 0; x < piece.width; ++x) {
      add_column<height.value>(
          sums, column + x * channels,
          static_cast<const float*>(__builtin_assume_aligned(weights + x * kSliceRows, 16)));
    }
  });
}

__device__ __forceinline__ void add_columns(u64 (&sums)[kOwnRows], const u32* column,
                                            const u32* weights, Piece piece, int channels) {
#pragma unroll 1
  for (int x = 0; x < piece.width; ++x) {
#pragma unroll 1
    for (int y = 0; y < min(piece.height, kSliceRows); ++y) {
      add_column<1>(sums, column + x * channels + y * kTilePitch, weights + x * kSliceRows + y);
    }
  }
}

template <class Value>
__device__ __forceinline__ void store_column(SumOf<Value> (&sums)[kOwnRows], const Tile& tile,
                                             int x, int y) {
  constexpr bool kIsFloat = std::is_same_v<Value, float>;
  if constexpr (kIsFloat) {
    finish(sums, tile.setting);
  }
  with_type<Value>(tile.setting.to, [&]<class Sample>(Sample) {
    u8* at = in_global(tile.out.row(tile.top + y) + (tile.left + x) * sizeof(Sample));
    const size_t pitch_bytes = tile.out.pitch_bytes;
    const int rows = tile.rows - y;
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i, at += pitch_bytes) {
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
__device__ __forceinline__ void load_piece(Value* weights, Value* values, const Tile& tile,
                                           Piece piece, bool needs_weights, const Table& table,
                                           gpu::Workspace workspace) {
  auto& sources = gpu::shared<Sources>();
  find_sources(sources, tile, piece);
  __syncthreads();
  if (needs_weights) {
    load_weights(weights, tile, piece, table, workspace);
  }
  with_type<Value>(tile.setting.from, [&]<class Sample>(Sample) {
    load_samples<Sample>(values, sources, tile.rows + piece.height - 1, tile.setting.border_value);
  });
  __syncthreads();
}

// Starts bringing a tile's own samples into the shared cache. Its neighbours bring the others.
__device__ __forceinline__ void prefetch(const Tile& tile) {
  constexpr u32 kAcross = kThreads / kTileRows;
  constexpr u32 kBytesEach = 64;
  const u32 bytes = tile.setting.sample_bytes;
  const auto y = static_cast<int>(threadIdx.x / kAcross);
  if (const u32 first = threadIdx.x % kAcross * kBytesEach;
      y < tile.rows && first < tile.samples * bytes) {
    gpu::prefetch_far(tile.in.row(tile.top + y) + tile.left * bytes + first);
  }
}

// It is new if its weights differ from those of the tile before. `next` may be null.
template <class Value>
__device__ __forceinline__ void sum_tile(const Tile& tile, bool is_new, const Tile* next,
                                         const Table& table, gpu::Workspace workspace) {
  const Setting& setting = tile.setting;
  auto* const weights = gpu::dynamic_shared<Value>();
  Value* const values = weights + kPieceWeights;
  const int x = threadIdx.x % kTileSamples;
  const int y = threadIdx.x / kTileSamples * kOwnRows;
  const bool has_results = x < tile.samples && y < tile.rows;
  const int max_width = max_piece_width(setting.channels);
  const bool is_whole =
      setting.is_separable || (setting.height <= kSliceRows && setting.width <= max_width);
  SumOf<Value> sums[kOwnRows] = {};
  for (Piece piece{}; piece.top < setting.height;) {
    piece.width = min(max_width, setting.width - piece.left);
    piece.height =
        setting.is_separable ? setting.height : min(kSliceRows, setting.height - piece.top);
    load_piece(weights, values, tile, piece, is_new || !is_whole, table, workspace);
    if (piece.left + piece.top == 0 && next != nullptr) {
      prefetch(*next);
    }
    if (setting.is_separable) {
      sum_across(values, weights + kFirstAcross, tile);
      __syncthreads();
    }
    // Only a separable kernel, which is now one column of weights, has more than one slice here.
    for (int top = 0; has_results && top < piece.height; top += kSliceRows) {
      add_columns(sums, values + (y + top) * kTilePitch + x, weights + top,
                  {0, 0, setting.is_separable ? 1 : piece.width, piece.height - top},
                  setting.channels);
    }
    piece.left += piece.width;
    if (piece.left == setting.width) {
      piece = {0, piece.top + piece.height, 0, 0};
    }
  }
  if (has_results) {
    store_column<Value>(sums, tile, x, y);
  }
}

// More leave multiprocessors idle at the end.
constexpr u32 kMaxOwnTiles = 3;

struct OwnTiles {
  Tile all[kMaxOwnTiles];
};

// Finding a tile takes as long as filtering it, so a block finds all of its own at once.
template <class Value>
__global__ void __launch_bounds__(kThreads, gpu::fitting_blocks(kThreads, kResidentBlocks))
    sum_own_tiles(gpu::EarlyStart start, const __grid_constant__ Launch launch,
                  gpu::Workspace workspace) {
  auto& tiles = gpu::shared<OwnTiles>().all;
  const u32 count = divide_up(launch.jobs.blocks - blockIdx.x, gridDim.x);
  if (!launch.is_all_inlined()) {
    start.wait();
  }
  if (threadIdx.x < count) {
    const auto [job, number] = launch.jobs.share(workspace, blockIdx.x + threadIdx.x * gridDim.x);
    tiles[threadIdx.x] = tile_of(job, number, launch.table, workspace);
  }
  __syncthreads();
  start.wait();
  prefetch(tiles[0]);
#pragma unroll 1
  for (u32 i = 0; i < count; ++i) {
    sum_tile<Value>(tiles[i], i == 0 || tiles[i].first_weight != tiles[i - 1].first_weight,
                    i + 1 < count ? &tiles[i + 1] : nullptr, launch.table, workspace);
  }
}

}  // namespace sum_tiles_kernel

// The blocks have about equally many tiles, and come in whole waves.
void sum_tiles(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace sum_tiles_kernel;
  const u32 tiles = launch.jobs.blocks;
  const u32 wave = launch.multiprocessors * kResidentBlocks;
  const u32 each = divide_up(tiles, wave * divide_up(tiles, wave * kMaxOwnTiles));
  gpu::launch_early(
      launch.variant.method == Method::floats ? sum_own_tiles<float> : sum_own_tiles<u32>,
      gpu::callers_grid(divide_up(tiles, each), kThreads, launch.shared_bytes), stream, launch,
      workspace);
}

}  // namespace pixrush::ops::filters
