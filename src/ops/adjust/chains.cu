// The kernels of a chain. Its steps that map levels are composed into tables in shared memory. A
// histogram is taken of the steps before it without storing their pixels.
#include "ops/adjust/job.hpp"
#include "ops/quads.cuh"
#include "ops/samples.hpp"

namespace pixrush::ops::adjust {
namespace chains_kernel {

static_assert(kThreads == kLevels);
// A thread has the loads of this many quads in flight.
constexpr u32 kThreadQuads = 4;

struct Tables {
  Levels of[kMaxSteps];
};

template <int kChannels>
struct Quads {
  Words<kChannels> of[kThreadQuads];
};

template <int kChannels>
__device__ __forceinline__ void look_up(const Levels& table, Words<kChannels>& quad) {
#pragma unroll
  for (int c = 0; c < colors_in(kChannels); ++c) {
    const auto at = [&](int i) -> u32 { return table[c][byte_of(quad.of[c], i)]; };
    quad.of[c] = word_of_bytes({at(0), at(1), at(2), at(3)});
  }
}

template <int kChannels>
__device__ __forceinline__ Rgb color_of(const Words<kChannels>& quad, int pixel, bool is_bgr) {
  return {byte_of(is_bgr ? quad.of[2] : quad.of[0], pixel), byte_of(quad.of[1], pixel),
          byte_of(is_bgr ? quad.of[0] : quad.of[2], pixel)};
}

template <int kChannels, class Mix>
__device__ __forceinline__ void mix_channels(Quads<kChannels>& quads, bool is_bgr, const Mix& mix) {
  // The quads rotate through the first place, so that the loop need not be unrolled.
#pragma unroll 1
  for (u32 turn = 0; turn < kThreadQuads; ++turn) {
    Words<kChannels> quad = quads.of[0];
    u32 mixed[kMaxColors][kQuadPixels];
#pragma unroll
    for (int i = 0; i < kQuadPixels; ++i) {
      const Rgb color = mix(color_of(quad, i, is_bgr));
      mixed[0][i] = color.red;
      mixed[1][i] = color.green;
      mixed[2][i] = color.blue;
    }
    const u32 red = word_of_bytes(mixed[0]);
    const u32 blue = word_of_bytes(mixed[2]);
    quad.of[0] = is_bgr ? blue : red;
    quad.of[1] = word_of_bytes(mixed[1]);
    quad.of[2] = is_bgr ? red : blue;
#pragma unroll
    for (u32 i = 0; i < kThreadQuads; ++i) {
      quads.of[i] = i + 1 < kThreadQuads ? quads.of[(i + 1) % kThreadQuads] : quad;
    }
  }
}

template <int kChannels>
__device__ __forceinline__ void run_steps(const ChainJob& job, int count, Quads<kChannels>& quads) {
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const Step step = job.chain.steps[i];
    if constexpr (kChannels >= kMaxColors) {
      if (step.kind == StepKind::saturation) {
        mix_channels(quads, job.is_bgr, [&, rounding = job.rounding](Rgb color) {
          return saturate(color, step.value, rounding);
        });
      } else if (step.kind == StepKind::hue) {
        mix_channels(quads, job.is_bgr,
                     [&](Rgb color) { return shift_hue(color, static_cast<int>(step.value)); });
      }
    }
    if (!step.mixes_channels() && ends_table(job.chain, i, count)) {
#pragma unroll
      for (Words<kChannels>& quad : quads.of) {
        look_up(gpu::shared<Tables>().of[i], quad);
      }
    }
  }
}

// Runs the first `count` steps on the block's quads, and calls visit(quad, x, y) for each.
template <int kChannels, class Visit>
__device__ __forceinline__ void for_each_quad(const ChainJob& job, int count, u32 block, u32 repeat,
                                              const Histogram* histograms, gpu::Workspace workspace,
                                              const Visit& visit) {
  compose_tables(job, count, histograms, threadIdx.x, gpu::shared<Tables>().of);
  __syncthreads();
  const QuadImage<kChannels> in(job.in, workspace, repeat);
  const u32 across = divide_up<u32>(job.in.width, kQuadPixels);
  const u32 end = min((block + 1) * kChainBlockQuads, across * job.in.height);
#pragma unroll 1
  for (u32 first = block * kChainBlockQuads + threadIdx.x; first < end;
       first += kThreadQuads * kThreads) {
    Quads<kChannels> quads;
    u32 rows[kThreadQuads];
#pragma unroll
    for (u32 i = 0; i < kThreadQuads; ++i) {
      const u32 index = first + i * kThreads;
      rows[i] = index / across;
      quads.of[i] = index < end ? in.load((index - rows[i] * across) * kQuadPixels, rows[i])
                                : Words<kChannels>{};
    }
    run_steps(job, count, quads);
#pragma unroll
    for (u32 i = 0; i < kThreadQuads; ++i) {
      if (const u32 index = first + i * kThreads; index < end) {
        visit(quads.of[i], static_cast<int>(index - rows[i] * across) * kQuadPixels, rows[i]);
      }
    }
  }
}

// The steps are indexed, so the job lies in shared memory and not in registers.
struct Located {
  ChainJob job;
  u32 block;
  u32 repeat;
};

__device__ __forceinline__ const Located& locate(const ChainLaunch& launch,
                                                 gpu::Workspace workspace) {
  auto& located = gpu::shared<Located>();
  if (threadIdx.x == 0) {
    const auto [job, block, repeat] = launch.jobs.locate_repeated(workspace, blockIdx.x);
    located = {job, block, repeat};
  }
  __syncthreads();
  return located;
}

template <int kChannels>
__global__ void __launch_bounds__(kThreads)
    adjust_quads(const __grid_constant__ ChainLaunch launch, gpu::Workspace workspace) {
  const auto& [job, block, repeat] = locate(launch, workspace);
  const QuadImage<kChannels> out(job.out, workspace, repeat);
  for_each_quad<kChannels>(
      job, job.chain.count, block, repeat,
      workspace[launch.histograms] + job.histogram_index(repeat), workspace,
      [&](const Words<kChannels>& quad, int x, int y) { out.store(x, y, quad); });
}

struct Counts {
  u32 of[kMaxColors][kLevels];
  Summary summaries[kMaxColors];
};

// The last block of an image calls this, once the histogram is complete.
__device__ __forceinline__ void map_levels(const ChainJob& job, Step step, Histogram& histogram) {
  auto& counts = gpu::shared<Counts>();
  for (int c = 0; c < kMaxColors; ++c) {
    counts.of[c][threadIdx.x] = __ldcg(&histogram.counts[c][threadIdx.x]);
  }
  __syncthreads();
  if (threadIdx.x < kMaxColors) {
    counts.summaries[threadIdx.x] = accumulate(counts.of[threadIdx.x]);
  }
  __syncthreads();
#pragma unroll 1
  for (int c = 0; c < kMaxColors; ++c) {
    const int counted = counted_channel(job, step, c);
    histogram.mapped[c][threadIdx.x] = static_cast<u8>(
        map_level(step, job.rounding, threadIdx.x, counts.summaries[counted], counts.of[counted]));
  }
}

template <int kChannels>
__global__ void __launch_bounds__(kThreads)
    count_quads(const __grid_constant__ ChainLaunch launch, int number, gpu::Workspace workspace) {
  const Located& located = locate(launch, workspace);
  const ChainJob& job = located.job;
  const int index = job.chain.step_of_histogram(number);
  if (index == job.chain.count) {
    return;
  }
  const Step step = job.chain.steps[index];
  Histogram* histograms = workspace[launch.histograms] + job.histogram_index(located.repeat);
  auto& counts = gpu::shared<Counts>().of;
  for (int c = 0; c < kMaxColors; ++c) {
    counts[c][threadIdx.x] = 0;
  }
  const int width = job.in.width;
  const bool is_bgr = job.is_bgr;
  const auto count = [&](const Words<kChannels>& quad, int x, int /*y*/) {
#pragma unroll
    for (int i = 0; i < kQuadPixels && x + i < width; ++i) {
      if constexpr (kChannels >= kMaxColors) {
        if (step.kind == StepKind::contrast) {
          const Rgb color = color_of(quad, i, is_bgr);
          atomicAdd(&counts[0][pixel::gray_of(color.red, color.green, color.blue)], 1);
          continue;
        }
      }
#pragma unroll
      for (int c = 0; c < colors_in(kChannels); ++c) {
        atomicAdd(&counts[c][byte_of(quad.of[c], i)], 1);
      }
    }
  };
  for_each_quad<kChannels>(job, index, located.block, located.repeat, histograms, workspace, count);
  __syncthreads();

  Histogram& histogram = histograms[number];
  for (int c = 0; c < colors_in(kChannels); ++c) {
    if (counts[c][threadIdx.x] > 0) {
      atomicAdd(&histogram.counts[c][threadIdx.x], counts[c][threadIdx.x]);
    }
  }
  __threadfence();
  __syncthreads();
  const auto blocks = static_cast<u32>(divide_up(quads_in(job.in), kChainBlockQuads));
  if (__syncthreads_or(threadIdx.x == 0 && atomicAdd(&histogram.blocks_done, 1) + 1 == blocks) !=
      0) {
    __threadfence();
    map_levels(job, step, histogram);
  }
}

}  // namespace chains_kernel

void count_levels(const ChainLaunch& launch, int histogram, gpu::Workspace workspace,
                  Stream stream) {
  with_channels(launch.channels, [&](auto channels) {
    gpu::launch(chains_kernel::count_quads<decltype(channels)::value>,
                gpu::user_stream_grid(launch.jobs.blocks, kThreads), stream, launch, histogram,
                workspace);
  });
}

void run_chains(const ChainLaunch& launch, gpu::Workspace workspace, Stream stream) {
  with_channels(launch.channels, [&](auto channels) {
    gpu::launch(chains_kernel::adjust_quads<decltype(channels)::value>,
                gpu::user_stream_grid(launch.jobs.blocks, kThreads), stream, launch, workspace);
  });
}

}  // namespace pixrush::ops::adjust
