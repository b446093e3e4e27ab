// Convolutions of bytes and halves as products with banded matrices, on tensor cores.
//
// Row g of the left matrix holds the samples from 16 g on, and row g + 8 those from 16 g + 2 on.
// Column n of the right matrix holds the weights, shifted by 0, 1, 4, 5, 8, 9, 12 or 13. A lane's
// four results are therefore neighbours in the image. The order within a row or a column does not
// matter, so each lane supplies neighbouring words of both matrices.
#include "gpu/device/intrinsics.cuh"
#include "gpu/device/tensor_cores.cuh"
#include "ops/filters/strip.cuh"

namespace pixrush::ops::filters {
namespace convolve_banded_kernel {

using gpu::kWarpSize;

template <class Sample>
constexpr int kPlanes = 2 / sizeof(Sample);

// A lane's fragments of the right matrices, for one row of weights and one step.
template <class Sample>
struct alignas(kPlanes<Sample> * sizeof(gpu::FragmentB)) BandFragment {
  gpu::FragmentB planes[kPlanes<Sample>];
};

template <class Sample>
struct Accumulators {
  std::conditional_t<sizeof(Sample) == 1, int, float> planes[kPlanes<Sample>][kLaneSamples];

  __device__ __forceinline__ void add(gpu::FragmentA samples, const BandFragment<Sample>& band) {
#pragma unroll
    for (int plane = 0; plane < kPlanes<Sample>; ++plane) {
      gpu::multiply_accumulate(planes[plane], samples, band.planes[plane]);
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

// Stores the fragments in shared memory, ordered by step, row and lane. The whole block calls this.
// Returns the lane's first fragment.
template <class Sample, int kRows>
__device__ __forceinline__ const BandFragment<Sample>* stage_fragments(const u32* table,
                                                                       BandLayout bands, int rows) {
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 shift = lane / 8 * 4 + lane / 4 % 2;
  const u32 first_byte = (BandLayout::kLead - shift) * sizeof(Sample) + lane % 4 * 8;
  BandFragment<Sample>* const fragments = gpu::dynamic_shared<BandFragment<Sample>>() + lane;
#pragma unroll 4
  for (int i = threadIdx.x / kWarpSize; i < bands.steps * kRows; i += kStripWarps) {
    BandFragment<Sample> band = {};
    if (const int row = i % kRows - (kRows - rows); row >= 0) {
#pragma unroll
      for (int plane = 0; plane < kPlanes<Sample>; ++plane) {
        const u32* at = table + (row * kPlanes<Sample> + plane) * bands.band_words() +
                        (first_byte + i / kRows * kStepBytes) / 4;
        band.planes[plane] = {{__funnelshift_r(at[0], at[1], 8 * first_byte),
                               __funnelshift_r(at[1], at[2], 8 * first_byte)}};
      }
    }
    fragments[i * kWarpSize] = band;
  }
  __syncthreads();
  return fragments;
}

template <class Sample>
__device__ __forceinline__ gpu::FragmentA read_samples(const RowGroup& group, int row, int step) {
  const u32 lane = threadIdx.x % kWarpSize;
  const u32 start = group.starts[row];
  const u32 lane_offset = lane / 4 * kBandSamples * sizeof(Sample) + lane % 4 * 8;
  const auto* at =
      reinterpret_cast<const u32*>(group.ring + (start / 4 * 4 + lane_offset + step * kStepBytes));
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

// Calls body(step) for each step. The first step is peeled, so that its accumulators start from
// constants or move to other registers at no cost.
template <class Body>
__device__ __forceinline__ void for_steps(int steps, const Body& body) {
  body(0);
#pragma unroll 1
  for (int step = 1; step < steps; ++step) {
    body(step);
  }
}

// Stores the aligned words of the row, and then the bytes at both ends.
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
  finish(sums, tile.params);
  Results results[kGroupRows];
  const auto pack_rows = [&](const auto& pack) {
#pragma unroll
    for (int row = 0; row < kGroupRows; ++row) {
      results[row] = pack(sums + row * kLaneSamples);
    }
  };
  if constexpr (sizeof(Sample) == 2) {
    pack_rows([](const float* of) {
      return Results{{gpu::round_to_halves(of[0], of[1]), gpu::round_to_halves(of[2], of[3])}};
    });
  } else if (tile.params.truncates) {
    pack_rows([](const float* of) {
      return Results{{gpu::truncate_to_bytes(of[0], of[1], of[2], of[3])}};
    });
  } else {
    pack_rows(
        [](const float* of) { return Results{{gpu::round_to_bytes(of[0], of[1], of[2], of[3])}}; });
  }
  const int lane = threadIdx.x % kWarpSize;
  const size_t address_bits = reinterpret_cast<size_t>(tile.out.data) | tile.out.pitch_bytes |
                              tile.samples * sizeof(Sample);
  if (address_bits % sizeof(Results) != 0) {
    for_complete_rows<Sample>(tile, y, [&](int row, Sample* to) {
      store_unaligned(to, results[row].words, tile.samples);
    });
  } else if (lane * kLaneSamples < tile.samples) {
    for_complete_rows<Sample>(
        tile, y, [&](int row, Sample* to) { reinterpret_cast<Results*>(to)[lane] = results[row]; });
  }
}

template <class Sample, int kHeight>
constexpr Variant kDenseVariant{sizeof(Sample) == 1 ? Method::bytes : Method::halves, kHeight};

template <class Sample, int kHeight>
__global__ void __launch_bounds__(kStripThreads, resident_blocks(kDenseVariant<Sample, kHeight>))
    convolve_dense(gpu::DependentLaunch start, const __grid_constant__ Launch launch,
                   gpu::Workspace workspace) {
  const Tile tile = find_strip(start, launch, workspace);
  StripLoader<Sample> loader(tile);
  const BandLayout layout = BandLayout::of(tile.params);
  const BandFragment<Sample>* bands = stage_fragments<Sample, kHeight>(
      launch.table.words(workspace) + tile.first_weight, layout, tile.params.height);
  SlidingWindow<Accumulators<Sample>, kHeight> window = {};
  loader.for_each_group([&](const RowGroup& group, int y) {
    for_steps(layout.steps, [&](int step) {
      gpu::FragmentA samples[kGroupRows];
#pragma unroll
      for (int row = 0; row < kGroupRows; ++row) {
        samples[row] = read_samples<Sample>(group, row, step);
      }
#pragma unroll
      for (int tap = kHeight - 1; tap >= 0; --tap) {
        const BandFragment<Sample> band = bands[(step * kHeight + tap) * kWarpSize];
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
    window.slide();
    store_group<Sample>(sums, tile, y);
  });
}

// The tensor cores do the horizontal pass. A lane then holds the same columns of every row, and
// does the vertical pass in registers.
template <class Sample, int kHeight>
__global__ void __launch_bounds__(kStripThreads,
                                  resident_blocks({Method::separable_bytes, kHeight}))
    convolve_separable(gpu::DependentLaunch start, const __grid_constant__ Launch launch,
                       gpu::Workspace workspace) {
  const Tile tile = find_strip(start, launch, workspace);
  StripLoader<Sample> loader(tile);
  const BandLayout layout = BandLayout::of(tile.params);
  const u32* table = launch.table.words(workspace) + tile.first_weight;
  float vertical[kHeight];
#pragma unroll
  for (int tap = 0; tap < kHeight; ++tap) {
    const int row = tap - (kHeight - tile.params.height);
    vertical[tap] = row < 0 ? 0 : __uint_as_float(table[layout.row_words() + row]);
  }
  const BandFragment<Sample>* bands = stage_fragments<Sample, 1>(table, layout, 1);
  SlidingWindow<RowSums, kHeight> window = {};
  loader.for_each_group([&](const RowGroup& group, int y) {
    Accumulators<Sample> horizontal[kGroupRows] = {};
    for_steps(layout.steps, [&](int step) {
      const BandFragment<Sample> band = bands[step * kWarpSize];
#pragma unroll
      for (int row = 0; row < kGroupRows; ++row) {
        horizontal[row].add(read_samples<Sample>(group, row, step), band);
      }
    });
#pragma unroll
    for (int i = 0; i < kGroupRows * kLaneSamples; ++i) {
      const float value = horizontal[i / kLaneSamples].sum(i % kLaneSamples);
#pragma unroll
      for (int tap = kHeight - 1; tap >= 0; --tap) {
        float& sum = window.at(i / kLaneSamples, tap).of[i % kLaneSamples];
        sum = __fmaf_rn(vertical[tap], value, sum);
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
void launch_for(const Launch& launch, bool is_separable, gpu::Workspace workspace, Stream stream) {
  const gpu::Grid grid =
      gpu::user_stream_grid(launch.jobs.blocks, kStripThreads, launch.shared_bytes);
  if (is_separable) {
    with_height(SeparableHeights{}, launch.variant.height, [&](auto height) {
      gpu::launch_dependent(convolve_separable<Sample, height.value>, grid, stream, launch,
                            workspace);
    });
  } else {
    with_height(DenseHeights{}, launch.variant.height, [&](auto height) {
      gpu::launch_dependent(convolve_dense<Sample, height.value>, grid, stream, launch, workspace);
    });
  }
}

}  // namespace convolve_banded_kernel

void convolve_banded(const Launch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace convolve_banded_kernel;
  if (const Method method = launch.variant.method; method < Method::halves) {
    launch_for<u8>(launch, method == Method::separable_bytes, workspace, stream);
  } else {
    launch_for<Half>(launch, method == Method::separable_halves, workspace, stream);
  }
}

}  // namespace pixrush::ops::filters
