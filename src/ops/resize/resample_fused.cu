// Both passes on 8-bit samples, as products with banded matrices on the tensor cores. The rounded
// results of the horizontal pass already lie in the lanes as the vertical pass needs its operand,
// so the intermediate image never leaves the registers. Lane 4 g + t is called (g, t).
#include <utility>

#include "gpu/device/block.cuh"
#include "gpu/device/dependent_launch.cuh"
#include "gpu/device/tensor_cores.cuh"
#include "ops/resize/bytes.cuh"
#include "ops/resize/fused_ring.cuh"
#include "ops/resize/fused_store.cuh"

namespace pixrush::ops::resize {
namespace resample_fused_kernel {

// One step of the intermediate image. Lane (g, t) has rows 8 t to 8 t + 7 of pixels 2 g and 2 g
// + 1.
template <int kChannels>
struct Step {
  gpu::FragmentB of[kChannels][2];
};

template <int kChannels, bool kIsSigned, int kMaxDepth>
class HorizontalPass {
 public:
  // Lane (g, t) takes the weights for the quads `first_quad` + 4 k + t.
  __device__ __forceinline__ HorizontalPass(const FusedJob& job, const PairWeights& weights,
                                            int first_quad)
      : depth_(job.depth),
        is_aligned_(job.in.row_address_bits() % 4 == 0),
        premultiplies_(job.premultiplies) {
#pragma unroll
    for (int i = 0; i < kDigits * kMaxDepth; ++i) {
      weights_[i % kDigits][i / kDigits] =
          weights.at(first_quad + i / kDigits * 4 + static_cast<int>(threadIdx.x % 4), i % kDigits);
    }
  }

  // Resamples the groups of a stage, with the shallowest code that is deep enough.
  template <int kGroups, int kDepth = kMaxDepth, class Ring>
  __device__ __forceinline__ void run(const u8* shared, const Ring& ring, int first_group,
                                      Step<kChannels>& step) const {
    constexpr int kShallower = kDepth > 4 ? kDepth - 3 : kDepth - 1;
    if constexpr (kShallower > 0) {
      if (depth_ <= kShallower) {
        run<kGroups, kShallower>(shared, ring, first_group, step);
        return;
      }
    }
    if (is_aligned_) {
#pragma unroll
      for (int group = first_group; group < first_group + kGroups; ++group) {
        resample<kDepth, true>(shared, ring.offset_of(group), group, step);
      }
    } else {
#pragma unroll
      for (int group = first_group; group < first_group + kGroups; ++group) {
        resample<kDepth, false>(shared, ring.offset_of(group), group, step);
      }
    }
  }

 private:
  using Sums = DigitSums<kIsSigned>;

  template <bool kIsAligned>
  __device__ __forceinline__ Words<kChannels> read_quad(const u32* from, u32 offset) const {
    Words<kChannels> pixels;
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      pixels.of[i] = kIsAligned ? from[i] : __funnelshift_r(from[i], from[i + 1], 8 * offset);
    }
    premultiply_if<kChannels>(premultiplies_, pixels);
    return deinterleave(pixels);
  }

  // Lane (g, t) supplies every fourth quad of the group's row g, and gets its rows 2 t and 2 t + 1.
  template <int kDepth, bool kIsAligned>
  __device__ __forceinline__ void resample(const u8* shared, u32 offset, int group,
                                           Step<kChannels>& step) const {
    const auto* words = reinterpret_cast<const u32*>(shared + (kIsAligned ? offset : offset & ~3U));
    Words<kChannels> quads[kDepth];
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      quads[k] = read_quad<kIsAligned>(words + 4 * kChannels * k, offset);
    }
    u32 sums[kChannels][4] = {};
#pragma unroll
    for (int i = 0; i < kDigits * kChannels; ++i) {
      const int digit = kDigits - 1 - i / kChannels;
      const int c = i % kChannels;
      const uint2* weights = weights_[digit];
      Sums::before_digit(digit, sums[c]);
#pragma unroll
      for (int k = 1; k < kDepth; k += 2) {
        gpu::multiply_accumulate_bytes<kIsSigned>(
            sums[c],
            gpu::FragmentA{{weights[k - 1].x, weights[k - 1].y, weights[k].x, weights[k].y}},
            gpu::FragmentB{{quads[k - 1].of[c], quads[k].of[c]}});
      }
      if constexpr (kDepth % 2 != 0) {
        gpu::multiply_accumulate_bytes<kIsSigned>(sums[c], weights[kDepth - 1],
                                                  quads[kDepth - 1].of[c]);
      }
    }
#pragma unroll
    for (int i = 0; i < 2 * kChannels; ++i) {
      const u32* rows = sums[i / 2] + i % 2 * 2;
      u32& word = step.of[i / 2][i % 2].words[group / 2];
      word = group % 2 == 0 ? Sums::pair(rows[0], rows[1]) : Sums::word(rows[0], rows[1], word);
    }
  }

  uint2 weights_[kDigits][kMaxDepth];
  int depth_;
  bool is_aligned_;
  bool premultiplies_;
};

// What the vertical pass must know of a pair of output rows and of its tile.
struct Mark {
  static constexpr u32 kPastEnd = ~0U;
  static constexpr u32 kNoChunk = 0xFFFF;

  u32 bits;

  // `pair` counts from the block's first row, `top`, and the block ends before row `bottom`.
  __device__ __forceinline__ static Mark of(const Window& y, int top, int bottom, int pair) {
    const int tile_top = top + pair * 2 / kTileOutputs * kTileOutputs;
    if (tile_top >= bottom) {
      return {kPastEnd};
    }
    const int base = y.base(top);
    const u32 last =
        static_cast<u32>(y.end(min(tile_top + kTileOutputs, bottom) - 1) - 1 - base) / kStepRows;
    const u32 steps = last + 1 - static_cast<u32>(y.first(tile_top) - base) / kStepRows;
    const int row = top + 2 * pair;
    return {last << 20 | steps << 16 |
            (row < bottom ? static_cast<u32>(y.first(row) - base) / kChunkRows : kNoChunk)};
  }

  // The tile reads this many steps, which end with last_step().
  [[nodiscard]] __device__ __forceinline__ int steps() const {
    return static_cast<int>(bits >> 16 & 15);
  }
  [[nodiscard]] __device__ __forceinline__ u32 last_step() const { return bits >> 20; }
  [[nodiscard]] __device__ __forceinline__ u32 first_chunk() const { return bits & kNoChunk; }
};

// The vertical weights of a lane's pair of rows.
struct RowWeights {
  const uint4* table;
  u32 first_entry;
  u32 chunks;
  u32 newest_chunk;  // The lane's chunk of the latest step, counted from the pair's first.

  [[nodiscard]] __device__ __forceinline__ gpu::FragmentA at(int age, int digit) const {
    const u32 chunk = newest_chunk - age * (kStepRows / kChunkRows);
    const uint4 words = table[(chunk < chunks ? first_entry + chunk : 0) * kDigits + digit];
    return {{words.x, words.y, words.z, words.w}};
  }
};

// Resamples the latest `used` steps to one tile. Lane (g, t) gets pixels 4 t to 4 t + 3 of rows 2 g
// and 2 g + 1, of which sums[c][e][2 r + i] is channel c of pixel 2 i + e in row r.
template <bool kIsSigned, int kUsed, int kChannels, int kSlots>
__device__ __forceinline__ void resample_vertically(int used, const RowWeights& weights,
                                                    const Step<kChannels> (&steps)[kSlots],
                                                    u32 (&sums)[kChannels][2][4]) {
  if constexpr (kUsed < kSlots) {
    if (used > kUsed) {
      resample_vertically<kIsSigned, kUsed + 1>(used, weights, steps, sums);
      return;
    }
  }
#pragma unroll
  for (int digit = kDigits - 1; digit >= 0; --digit) {
#pragma unroll
    for (int i = 0; i < 2 * kChannels; ++i) {
      DigitSums<kIsSigned>::before_digit(digit, sums[i / 2][i % 2]);
    }
#pragma unroll
    for (int age = 0; age < kUsed; ++age) {
      const gpu::FragmentA digits = weights.at(age, digit);
#pragma unroll
      for (int i = 0; i < 2 * kChannels; ++i) {
        gpu::multiply_accumulate_bytes<kIsSigned>(sums[i / 2][i % 2], digits,
                                                  steps[age].of[i / 2][i % 2]);
      }
    }
  }
}

template <bool kIsSigned, int kChannels>
__device__ __forceinline__ Words<kChannels> rounded_pixels(const u32 (&sums)[kChannels][2][4],
                                                           int row) {
  using Sums = DigitSums<kIsSigned>;
  const auto sum = [&](int sample) {
    const int pixel = sample / kChannels;
    return sums[sample % kChannels][pixel % 2][2 * row + pixel / 2];
  };
  Words<kChannels> pixels;
#pragma unroll
  for (int i = 0; i < kChannels; ++i) {
    pixels.of[i] =
        Sums::word(sum(4 * i), sum(4 * i + 1), Sums::pair(sum(4 * i + 2), sum(4 * i + 3)));
  }
  return pixels;
}

template <int kBlockThreads>
__device__ __forceinline__ void start_table_copy(u8* to, const u32* from, int bytes) {
#pragma unroll 1
  for (int at = threadIdx.x * gpu::kChunkBytes; at < bytes;
       at += kBlockThreads * gpu::kChunkBytes) {
    gpu::copy_chunk_async_if<false>(true, to + at, reinterpret_cast<size_t>(from) + at);
  }
}

template <FusedShape kShape, int kChannels>
constexpr u32 kResidentBlocks = gpu::clamp_blocks_per_sm(
    kShape.threads(),
    65536 /
        (kShape.threads() * (kChannels == 4 && kShape.registers < 168 ? 168 : kShape.registers)));

// A block computes `block_rows` rows of one strip for each of its warps.
// nvcc cannot write the host's stub for a kernel whose template argument is a struct.
template <int kIndex>
constexpr FusedShape kShapeAt = kFusedShapes[kIndex];

template <int kShapeIndex, int kChannels, bool kIsSigned>
__global__ void __launch_bounds__(32 * kShapeAt<kShapeIndex>.warps,
                                  kResidentBlocks<kShapeAt<kShapeIndex>, kChannels>)
    resample_strips(gpu::DependentLaunch start, const __grid_constant__ FusedLaunch launch,
                    gpu::Workspace workspace) {
  constexpr FusedShape kShape = kShapeAt<kShapeIndex>;
  constexpr int kBlockThreads = gpu::kWarpSize * kShape.warps;
  constexpr int kBlockColumns = kTileOutputs * kShape.warps;
  const auto [job, block, repeat] = launch.jobs.locate_repeated(workspace, blockIdx.x);
  const FusedLayout layout(job, kShape, kChannels);
  u8* const shared = gpu::dynamic_shared<u8>();
  const auto block_left = static_cast<int>(block % job.blocks_across * kBlockColumns);
  const auto top = static_cast<int>(block / job.blocks_across * job.block_rows);
  const int bottom = top + min(job.block_rows, job.y.count - top);
  const SourceRegion region{
      job.x.first_of(block_left, block_left + kBlockColumns, job.flips) & -kQuadSamples,
      job.x.end_of(block_left, block_left + kBlockColumns, job.flips), job.y.base(top),
      job.y.first(top), job.y.end(bottom - 1)};
  RowRing<kShape, kChannels> ring(job, job.in.resolve(workspace, repeat), region, layout, shared);

  auto* const marks = reinterpret_cast<Mark*>(shared + layout.marks);
  auto* const y_weights = reinterpret_cast<uint4*>(shared + layout.weights);
  const int pairs = divide_up(bottom - top, 2);
#pragma unroll 1
  for (int pair = threadIdx.x; pair < round_up(pairs, kTileOutputs / 2) + kTileOutputs / 2;
       pair += kBlockThreads) {
    marks[pair] = Mark::of(job.y, top, bottom, pair);
  }
  if (threadIdx.x < kDigits) {
    y_weights[threadIdx.x] = {};
  }

  // A warp past the image's edge only helps to copy.
  const int g = threadIdx.x % gpu::kWarpSize / 4;
  const int own_left = block_left + static_cast<int>(gpu::uniform_warp_index()) * kTileOutputs;
  const bool is_active = own_left < job.x.count;
  const int left = is_active ? own_left : block_left;
  const int first_quad = job.x.first_of(left, left + kTileOutputs, job.flips) / kQuadSamples;
  ring.skip_pixels((first_quad + static_cast<int>(threadIdx.x % 4)) * kQuadSamples - region.left);
  TileWriter<kChannels> writer(job.out, job.out.resolve(workspace, repeat), launch.sample_bytes,
                               left, top, bottom - top);

  start.wait();  // The preceding kernel computes the weights.
  const int pair_bytes = job.y_chunks * FusedLayout::kChunkBytes;
  start_table_copy<kBlockThreads>(
      shared + layout.weights + FusedLayout::kChunkBytes,
      workspace[job.y_weights] + static_cast<size_t>(top / 2) * (pair_bytes / sizeof(u32)),
      pairs * pair_bytes);
  start_table_copy<kBlockThreads>(shared, workspace[launch.lut],
                                  launch.sample_bytes > 1 ? layout.marks : 0);
  gpu::commit_copies();
  const HorizontalPass<kChannels, kIsSigned, kShape.depth> horizontal(
      job, PairWeights(workspace[job.x_weights], job.x_quads, job.x, left / 2 + g, job.flips),
      first_quad);
  gpu::wait_for_copies<0>();
  __syncthreads();

  Step<kChannels> steps[kShape.slots] = {};  // The latest comes first.
  Mark mark = marks[g];
  for (u32 step = 0, pair = g; mark.bits != Mark::kPastEnd; ++step) {
#pragma unroll
    for (int age = kShape.slots - 1; age > 0; --age) {
      steps[age] = steps[age - 1];
    }
#pragma unroll
    for (int group = 0; group < kStepGroups; group += kShape.stage_groups) {
      ring.acquire(group);
      if (is_active) {
        horizontal.template run<kShape.stage_groups>(shared, ring, group, steps[0]);
      }
      ring.release();
    }
    for (; mark.last_step() == step; pair += kTileOutputs / 2) {
      const Mark next = marks[pair + kTileOutputs / 2];
      if (is_active) {
        const RowWeights weights{
            y_weights, 1 + pair * job.y_chunks, job.y_chunks,
            step * (kStepRows / kChunkRows) + threadIdx.x % 4 - mark.first_chunk()};
        u32 sums[kChannels][2][4] = {};
        resample_vertically<kIsSigned, 1>(mark.steps(), weights, steps, sums);
        Words<kChannels> rows[2] = {rounded_pixels<kIsSigned>(sums, 0),
                                    rounded_pixels<kIsSigned>(sums, 1)};
        unpremultiply_if<kChannels>(job.unpremultiplies, rows[0]);
        unpremultiply_if<kChannels>(job.unpremultiplies, rows[1]);
        writer.write(rows, reinterpret_cast<u32*>(shared));
      }
      mark = next;
    }
  }
}

using StripKernel = void (*)(gpu::DependentLaunch, FusedLaunch, gpu::Workspace);

template <int kShape, int kChannels, bool kIsSigned>
constexpr StripKernel kernel_for() {
  if constexpr (has_kernel(kShape, kChannels, kIsSigned)) {
    return resample_strips<kShape, kChannels, kIsSigned>;
  } else {
    return nullptr;
  }
}

template <int kChannels, int... kShapes>
StripKernel kernel_for(const FusedLaunch& launch,
                       std::integer_sequence<int, kShapes...> /*shapes*/) {
  constexpr StripKernel kSigned[] = {kernel_for<kShapes, kChannels, true>()...};
  constexpr StripKernel kUnsigned[] = {kernel_for<kShapes, kChannels, false>()...};
  return (launch.has_signed_digits ? kSigned : kUnsigned)[launch.shape];
}

}  // namespace resample_fused_kernel

void resample_fused(const FusedLaunch& launch, gpu::Workspace workspace, Stream stream) {
  using namespace resample_fused_kernel;
  const StripKernel kernel = with_channels(launch.channels, [&](auto channels) {
    return kernel_for<channels.value>(launch, std::make_integer_sequence<int, kFusedShapeCount>());
  });
  gpu::Grid grid = gpu::user_stream_grid(launch.jobs.blocks, kFusedShapes[launch.shape].threads(),
                                         launch.shared_bytes);
  grid.may_overlap = launch.may_overlap;
  gpu::launch_dependent(kernel, grid, stream, launch, workspace);
}

}  // namespace pixrush::ops::resize
