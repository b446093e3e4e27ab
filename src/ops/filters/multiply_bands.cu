// Convolutions of bytes and halves as products with banded matrices, on tensor cores.
//
// Row g of the left factor has the samples from 16 g on, and row g + 8 those from 16 g + 2. Column
// n of the right factor has the weights, moved on by 0, 1, 4, 5, 8, 9, 12 or 13. So the four
// products of a lane are neighbours in the image. The order within a row or a column does not
// matter, so a lane gives neighbouring words of both.
#include "gpu/device/rounding.cuh"
#include "gpu/device/tensor_cores.cuh"
#include "ops/filters/strip.cuh"

namespace pixrush::ops::filters {
namespace multiply_bands_kernel {

using gpu::kWarpSize;

template <class Sample>
constexpr int kPlanes = 2 / sizeof(Sample);

// A lane's share of the right factors for one row of weights in one step.
template <class Sample>
struct alignas(kPlanes<Sample> * sizeof(gpu::RightFactor)) Band {
  gpu::RightFactor planes[kPlanes<Sample>];
};

template <class Sample>
struct Products {
  std::conditional_t<sizeof(Sample) == 1, int, float> planes[kPlanes<Sample>][kLaneSamples];

  __device__ __forceinline__ void add(gpu::LeftFactor samples, const Band<Sample>& band) {
#pragma unroll
    for (int plane = 0; plane < kPlanes<Sample>; ++plane) {
      gpu::add_product(planes[plane], samples, band.planes[plane]);
    }
  }
  [[nodiscard]] __device__ __forceinline__ float sum(int i) const {
    if constexpr (sizeof(Sample) == 1) {
      return static_cast<float>(planes[1][i] * 256 + planes[0][i]);
    } else {
      return planes[0][i];
    }
  }
};

// The block puts them in shared memory, by step, row and lane. Returns the lane's first.
template <class Sample, int kRows>
__device__ __forceinline__ const Band<Sample>* share_bands(const u32* table, Bands bands,
                                                           int rows) {
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 moved = lane / 8 * 4 + lane / 4 % 2;
  const u32 first_byte = (Bands::kLead - moved) * sizeof(Sample) + lane % 4 * 8;
  Band<Sample>* const own = gpu::dynamic_shared<Band<Sample>>() + lane;
#pragma unroll 4
  for (int i = threadIdx.x / kWarpSize; i < bands.steps * kRows; i += kStripWarps) {
    Band<Sample> band = {};
    if (const int row = i % kRows - (kRows - rows); row >= 0) {
#pragma unroll
      for (int plane = 0; plane < kPlanes<Sample>; ++plane) {
        const u32* at = table + (row * kPlanes<Sample> + plane) * bands.words_each() +
                        (first_byte + i / kRows * kStepBytes) / 4;
        band.planes[plane] = {{__funnelshift_r(at[0], at[1], 8 * first_byte),
                               __funnelshift_r(at[1], at[2], 8 * first_byte)}};
      }
    }
    own[i * kWarpSize] = band;
  }
  __syncthreads();
  return own;
}

template <class Sample>
__device__ __forceinline__ gpu::LeftFactor read_samples(const RowGroup& group, int row, int step) {
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 start = group.starts[row];
  const u32 own = lane / 4 * kBandSamples * sizeof(Sample) + lane % 4 * 8;
  const auto* at =
      reinterpret_cast<const u32*>(group.ring + (start / 4 * 4 + own + step * kStepBytes));
  u32 words[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    words[i] = __funnelshift_r(at[i], at[i + 1], 8 * start);
  }
  if constexpr (sizeof(Sample) == 1) {
    return {{words[0], __funnelshift_r(words[0], words[1], 16), words[1],
             __funnelshift_r(words[1], words[2], 16)}};
  } else {
    return {{words[0], words[1], words[1], words[2]}};
  }
}

// The first has code of its own, in which the products start from constants or move to other
// registers at no cost.
template <class Take>
__device__ __forceinline__ void for_steps(int steps, const Take& take) {
  take(0);
#pragma unroll 1
  for (int step = 1; step < steps; ++step) {
    take(step);
  }
}

// Whole words, from the first that is aligned, and then the bytes at both ends.
__device__ __forceinline__ void store_unaligned(u8* row, const u32 (&words)[1], int count) {
  const int lane = threadIdx.x % kWarpSize;
  const int head = min(static_cast<int>((0 - reinterpret_cast<size_t>(row)) % 4), count);
  const int tail = count - static_cast<int>(static_cast<u32>(count - head) % 4);
  const u32 next = gpu::shuffle(words[0], lane + 1);
  if (const int x = head + 4 * lane; x < tail) {
    *reinterpret_cast<u32*>(row + x) = __funnelshift_r(words[0], next, 8 * head);
  }
  const int x = lane < head ? lane : lane - head + tail;
  const u32 word = gpu::shuffle(words[0], x >> 2);
  if (x < count) {
    row[x] = static_cast<u8>(__funnelshift_r(word, 0, 8 * x));
  }
}

__device__ __forceinline__ void store_unaligned(Half* row, const u32 (&words)[2], int count) {
#pragma unroll
  for (int i = 0; i < kLaneSamples; ++i) {
    if (const int x = threadIdx.x % kWarpSize * kLaneSamples + i; x < count) {
      row[x].bits = static_cast<u16>(words[i / 2] >> i % 2 * 16);
    }
  }
}

template <class Sample>
__device__ __forceinline__ void store_group(GroupSums& sums, const Tile& tile, int y) {
  struct alignas(kLaneSamples * sizeof(Sample)) Results {
    u32 words[sizeof(Sample)];
  };
  finish(sums, tile.setting);
  Results results[kGroupRows];
#pragma unroll
  for (int row = 0; row < kGroupRows; ++row) {
    const float* own = sums + row * kLaneSamples;
    if constexpr (sizeof(Sample) == 1) {
      results[row] = {{gpu::round_to_bytes(own[0], own[1], own[2], own[3])}};
    } else {
      results[row] = {{gpu::round_to_halves(own[0], own[1]), gpu::round_to_halves(own[2], own[3])}};
    }
  }
  const int lane = threadIdx.x % kWarpSize;
  const size_t sizes = reinterpret_cast<size_t>(tile.out.data) | tile.out.pitch_bytes |
                       tile.samples * sizeof(Sample);
  if (sizes % sizeof(Results) != 0) {
    for_complete_rows<Sample>(tile, y, [&](int row, Sample* to) {
      store_unaligned(to, results[row].words, tile.samples);
    });
  } else if (lane * kLaneSamples < tile.samples) {
    for_complete_rows<Sample>(
        tile, y, [&](int row, Sample* to) { reinterpret_cast<Results*>(to)[lane] = results[row]; });
  }
}

template <class Sample, int kHeight>
constexpr Variant kWhole{sizeof(Sample) == 1 ? Method::bytes : Method::halves, kHeight};

template <class Sample, int kHeight>
__global__ void __launch_bounds__(kStripThreads, resident_blocks(kWhole<Sample, kHeight>))
    multiply_whole(gpu::EarlyStart start, const __grid_constant__ Launch launch,
                   gpu::Workspace workspace) {
  const Tile tile = find_strip(start, launch, workspace);
  Walker<Sample> walker(tile);
  const Bands shape = Bands::of(tile.setting);
  const Band<Sample>* bands = share_bands<Sample, kHeight>(
      launch.table.words(workspace) + tile.first_weight, shape, tile.setting.height);
  Window<Products<Sample>, kHeight> window = {};
  walker.walk([&](const RowGroup& group, int y) {
    for_steps(shape.steps, [&](int step) {
      gpu::LeftFactor samples[kGroupRows];
#pragma unroll
      for (int row = 0; row < kGroupRows; ++row) {
        samples[row] = read_samples<Sample>(group, row, step);
      }
#pragma unroll
      for (int tap = kHeight - 1; tap >= 0; --tap) {
        const Band<Sample> band = bands[(step * kHeight + tap) * kWarpSize];
#pragma unroll
        for (int row = 0; row < kGroupRows; ++row) {
          window.at(row, tap).add(samples[row], band);
        }
      }
    });
    GroupSums sums;
#pragma unroll
    for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
      sums[i] = window.rows[i / kLaneSamples].sum(i % kLaneSamples);
    }
    window.move_down();
    store_group<Sample>(sums, tile, y);
  });
}

// The tensor cores sum along a row. A lane then has the same columns of every row, and sums down.
template <class Sample, int kHeight>
__global__ void __launch_bounds__(kStripThreads,
                                  resident_blocks({Method::separable_bytes, kHeight}))
    multiply_separable(gpu::EarlyStart start, const __grid_constant__ Launch launch,
                       gpu::Workspace workspace) {
  const Tile tile = find_strip(start, launch, workspace);
  Walker<Sample> walker(tile);
  const Bands shape = Bands::of(tile.setting);
  const u32* table = launch.table.words(workspace) + tile.first_weight;
  float down[kHeight];
#pragma unroll
  for (int tap = 0; tap < kHeight; ++tap) {
    const int row = tap - (kHeight - tile.setting.height);
    down[tap] = row < 0 ? 0 : __uint_as_float(table[shape.row_words() + row]);
  }
  const Band<Sample>* bands = share_bands<Sample, 1>(table, shape, 1);
  Window<RowSums, kHeight> window = {};
  walker.walk([&](const RowGroup& group, int y) {
    Products<Sample> across[kGroupRows] = {};
    for_steps(shape.steps, [&](int step) {
      const Band<Sample> band = bands[step * kWarpSize];
#pragma unroll
      for (int row = 0; row < kGroupRows; ++row) {
        across[row].add(read_samples<Sample>(group, row, step), band);
      }
    });
#pragma unroll
    for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
      const float value = across[i / kLaneSamples].sum(i % kLaneSamples);
#pragma unroll
      for (int tap = kHeight - 1; tap >= 0; --tap) {
        float& sum = window.at(i / kLaneSamples, tap).of[i % kLaneSamples];
        sum = __fmaf_rn(down[tap], value, sum);
      }
    }
    GroupSums sums;
    take_complete(window, sums);
    if (y > -kGroupRows) {
      store_group<Sample>(sums, tile, y);
    }
  });
}

template <class Sample>
void multiply(const Launch& launch, bool is_separable, gpu::Workspace workspace, Stream stream) {
  const gpu::Grid grid = gpu::callers_grid(launch.jobs.blocks, kStripThreads, launch.shared_bytes);
  if (is_separable) {
    with_height(SeparableHeights{}, launch.variant.height, [&](auto height) {
      gpu::launch_early(multiply_separable<Sample, height.value>, grid, stream, launch, workspace);
    });
  } else {
    with_height(WholeHeights{}, launch.variant.height, [&](auto height) {
      gpu::launch_early(multiply_whole<Sample, height.value>, grid, stream, launch, workspace);
    });
  }
}

}  // namespace multiply_bands_kernel

void multiply_bands(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace multiply_bands_kernel;
  if (const Method method = launch.variant.method; method < Method::halves) {
    multiply<u8>(launch, method == Method::separable_bytes, workspace, stream);
  } else {
    multiply<Half>(launch, method == Method::separable_halves, workspace, stream);
  }
}

}  // namespace pixrush::ops::filters
