#include "gpu/device/dependent_launch.cuh"
#include "gpu/device/intrinsics.cuh"
#include "ops/pyramid/step.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::pyramid {
namespace steps_kernel {

// The part of a step that one thread computes.
struct Strip {
  bool is_group;
  u32 x_index;  // The index of the group, or of the column of samples.
  int top;
  int bottom;  // At most `top` if the thread has no work.
};

// Columns are slower than groups, so they get the first threads.
__device__ __forceinline__ Strip this_strip(const StepTiling& tiling, u32 block, int height,
                                            u32 group_samples) {
  const u32 thread = block * kThreads + threadIdx.x;
  const u32 column_threads = tiling.strips * tiling.columns;
  const bool is_group = thread >= column_threads && tiling.groups > 0;
  const u32 index = is_group ? thread - column_threads : thread;
  const u32 count = is_group ? tiling.groups : tiling.columns;
  const u32 position = index % count;
  const auto top = static_cast<int>(index / count * tiling.strip_rows);
  const u32 skipped = position < kMarginGroups * group_samples ? 0 : tiling.groups * group_samples;
  return {is_group, position + (is_group ? kMarginGroups : skipped), top,
          min(top + static_cast<int>(tiling.strip_rows), height)};
}

// ---- Columns, of any type

template <class Value>
struct Taps {
  Value of[5];
};

template <class Sample>
__device__ __forceinline__ void reduce_column(const Rows& in, const Rows& out, u32 channels,
                                              const Strip& strip) {
  using Value = Sum<Sample>;
  const auto x = static_cast<int>(strip.x_index / channels);
  u32 columns[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    columns[i] = reflect101(2 * x + i - 2, in.width) * channels + strip.x_index % channels;
  }
  const auto read = [&](int y) {
    const auto* row = in.row<const Sample>(reflect101(y, in.height));
    Taps<Value> taps;
#pragma unroll
    for (int i = 0; i < 5; ++i) {
      taps.of[i] = value_of<Value>(row[columns[i]]);
    }
    return taps;
  };
  Taps<Value> a = read(2 * strip.top - 2);
  Taps<Value> b = read(2 * strip.top - 1);
  Taps<Value> c = read(2 * strip.top);
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const Taps<Value> d = read(2 * y + 1);
    const Taps<Value> e = read(2 * y + 2);
    Value sums[5];
#pragma unroll
    for (int i = 0; i < 5; ++i) {
      sums[i] = binomial5(a.of[i], b.of[i], c.of[i], d.of[i], e.of[i]);
    }
    out.row<Sample>(y)[strip.x_index] = sample_of<Sample>(
        descale<kReduceShift>(binomial5(sums[0], sums[1], sums[2], sums[3], sums[4])));
    a = c;
    b = d;
    c = e;
  }
}

template <class In, class Out>
__device__ __forceinline__ void expand_column(const Step& step, u8* memory, u32 repeat,
                                              const Strip& strip) {
  using Value = Sum<In, Out>;
  const Rows in = step.in.resolve(memory, repeat);
  const Rows base = step.base.resolve(memory, repeat);
  const Rows out = step.out.resolve(memory, repeat);
  const u32 channels = step.channels;
  const auto x = static_cast<int>(strip.x_index / channels);
  u32 columns[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    columns[i] = expand_border(x / 2 + i - 1, in.width) * channels + strip.x_index % channels;
  }
  const auto read = [&](int y) -> Value {
    if (!step.in.exists()) {
      return 0;
    }
    const In* row = in.row<const In>(expand_border(y, in.height));
    const auto at = [&](int i) { return value_of<Value>(row[columns[i]]); };
    return x % 2 == 0 ? expand_even(at(0), at(1), at(2)) : expand_odd(at(1), at(2));
  };
  const auto read_base = [&](int y) -> Value {
    return step.base.exists() ? value_of<Value>(base.row<const In>(y)[strip.x_index]) : 0;
  };
  const auto write = [&](int y, Value base_value, Value sum) {
    out.row<Out>(y)[strip.x_index] =
        sample_of<Out>(combine_with_base(step.subtracts, base_value, sum));
  };
  Value a = read(strip.top - 1);
  Value b = read(strip.top);
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const Value upper = read_base(2 * y);
    const Value lower = read_base(min(2 * y + 1, out.height - 1));
    const Value c = read(y + 1);
    write(2 * y, upper, expand_even(a, b, c));
    if (2 * y + 1 < out.height) {
      write(2 * y + 1, lower, expand_odd(b, c));
    }
    a = b;
    b = c;
  }
}

// ---- Groups of bytes. A word holds two sums, each scaled so that its high byte is the result.

// Returns the dot product of the bytes of `taps` with `count` samples of one channel, starting at
// byte `first`. All arguments but `words` are constants once the loops are unrolled.
template <int kChannels, int kCount>
__device__ __forceinline__ u32 convolve_bytes(const Words<kCount>& words, int first, int count,
                                              u64 taps) {
  u32 sum = 0;
#pragma unroll
  for (int word = 0; word < kCount; ++word) {
    u32 weights = 0;
#pragma unroll
    for (int tap = 0; tap < 5; ++tap) {
      const int byte = first + tap * kChannels;
      if (tap < count && byte / 4 == word) {
        weights |= static_cast<u32>(taps >> 8 * tap & 255) << 8 * (byte % 4);
      }
    }
    sum = weights == 0 ? sum : gpu::dot_bytes(words.of[word], weights, sum);
  }
  return sum;
}

template <int kCount, class SumAt>
__device__ __forceinline__ Words<kCount> pack_pairs(const SumAt& sum_at) {
  Words<kCount> pairs;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    pairs.of[i] = sum_at(2 * i) + (sum_at(2 * i + 1) << 16);
  }
  return pairs;
}

template <int kCount, class PairAt>
__device__ __forceinline__ Words<kCount> rounded_bytes(const PairAt& pair_at) {
  constexpr u32 kRounding = 0x00800080;
  Words<kCount> bytes;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    bytes.of[i] = __byte_perm(pair_at(2 * i) + kRounding, pair_at(2 * i + 1) + kRounding, 0x7531);
  }
  return bytes;
}

__device__ __forceinline__ bool is_aligned_to_8(const Rows& rows) {
  return (reinterpret_cast<size_t>(rows.data) | rows.pitch_bytes) % sizeof(uint2) == 0;
}

template <int kChannels, bool kIsAligned>
__device__ __forceinline__ void reduce_group(const Rows& in, const Rows& out, const Strip& strip) {
  constexpr int kLeadBytes = sizeof(uint2);
  constexpr int kWords = 2 * divide_up(kLeadBytes + (2 * kGroupPixels + 1) * kChannels, 8);
  const size_t first_byte = size_t{strip.x_index} * kGroupPixels * kChannels;
  const auto read = [&](int y) {
    const u8* at = in.row(reflect101(y, in.height)) + (2 * first_byte - kLeadBytes);
    Words<kWords> words;
    if constexpr (kIsAligned) {
#pragma unroll
      for (int i = 0; i < kWords; i += 2) {
        const uint2 pair = __ldg(reinterpret_cast<const uint2*>(at) + i / 2);
        words.of[i] = pair.x;
        words.of[i + 1] = pair.y;
      }
    } else {
      words = load_words<kWords>(at);
    }
    return pack_pairs<2 * kChannels>([&](int sample) {
      const int first = kLeadBytes + (sample / kChannels - 1) * 2 * kChannels + sample % kChannels;
      return convolve_bytes<kChannels>(words, first, 5, 0x0104060401);
    });
  };
  auto a = read(2 * strip.top - 2);
  auto b = read(2 * strip.top - 1);
  auto c = read(2 * strip.top);
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const auto d = read(2 * y + 1);
    const auto e = read(2 * y + 2);
    store_words(out.row(y) + first_byte, rounded_bytes<kChannels>([&](int i) {
                  return binomial5(a.of[i], b.of[i], c.of[i], d.of[i], e.of[i]);
                }));
    a = c;
    b = d;
    c = e;
  }
}

template <int kChannels>
__device__ __forceinline__ void expand_group(const Rows& in, const Rows& out, const Strip& strip) {
  constexpr int kLeadBytes = sizeof(u32);
  constexpr u64 kScale = 1 << (8 - kExpandShift);
  const size_t first_byte = size_t{strip.x_index} * kGroupPixels * kChannels;
  const auto load = [&](int y) {
    return load_words<kChannels + 2>(in.row(expand_border(y, in.height)) +
                                     (first_byte - kLeadBytes));
  };
  const auto expand_x = [&](const Words<kChannels + 2>& words) {
    return pack_pairs<4 * kChannels>([&](int sample) {
      const int x = sample / kChannels;
      const int center = kLeadBytes + x / 2 * kChannels + sample % kChannels;
      return x % 2 == 0 ? convolve_bytes<kChannels>(words, center - kChannels, 3, kScale * 0x010601)
                        : convolve_bytes<kChannels>(words, center, 2, kScale * 0x0404);
    });
  };
  const auto write = [&](int y, const Words<2 * kChannels>& words) {
    u8* at = out.row(y) + 2 * first_byte;
    if (is_aligned_to_8(out)) {
#pragma unroll
      for (int i = 0; i < kChannels; ++i) {
        reinterpret_cast<uint2*>(at)[i] = {words.of[2 * i], words.of[2 * i + 1]};
      }
    } else {
      store_words(at, words);
    }
  };
  auto next = load(strip.top + 1);
  auto a = expand_x(load(strip.top - 1));
  auto b = expand_x(load(strip.top));
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const auto c = expand_x(next);
    next = load(y + 2);
    write(2 * y, rounded_bytes<2 * kChannels>(
                     [&](int i) { return expand_even(a.of[i], b.of[i], c.of[i]); }));
    if (2 * y + 1 < out.height) {
      write(2 * y + 1,
            rounded_bytes<2 * kChannels>([&](int i) { return expand_odd(b.of[i], c.of[i]); }));
    }
    a = b;
    b = c;
  }
}

// ---- The kernels. kChannels is 0 in those that handle no groups.

template <class Sample, int kChannels>
__global__ void __launch_bounds__(kThreads)
    reduce(gpu::DependentLaunch start, const __grid_constant__ StepBatch batch,
           gpu::Workspace workspace) {
  start.wait();
  const auto [tiling, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const Rows in = tiling.step.in.resolve(workspace.base, repeat);
  const Rows out = tiling.step.out.resolve(workspace.base, repeat);
  const Strip strip = this_strip(tiling, block, out.height, kGroupPixels * kChannels);
  if (strip.top >= strip.bottom) {
    return;
  }
  if (!strip.is_group) {
    reduce_column<Sample>(in, out, tiling.step.channels, strip);
  } else if constexpr (kChannels > 0) {
    if (is_aligned_to_8(in)) {
      reduce_group<kChannels, true>(in, out, strip);
    } else {
      reduce_group<kChannels, false>(in, out, strip);
    }
  }
}

template <class In, class Out, int kChannels>
__global__ void __launch_bounds__(kThreads)
    expand(gpu::DependentLaunch start, const __grid_constant__ StepBatch batch,
           gpu::Workspace workspace) {
  start.wait();
  const auto [tiling, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const Step& step = tiling.step;
  const Strip strip =
      this_strip(tiling, block, divide_up(step.out.rows.height, 2), 2 * kGroupPixels * kChannels);
  if (strip.top >= strip.bottom) {
    return;
  }
  if (!strip.is_group) {
    expand_column<In, Out>(step, workspace.base, repeat, strip);
  } else if constexpr (kChannels > 0) {
    expand_group<kChannels>(step.in.resolve(workspace.base, repeat),
                            step.out.resolve(workspace.base, repeat), strip);
  }
}

using Kernel = void (*)(gpu::DependentLaunch, StepBatch, gpu::Workspace);

Kernel kernel_for(const Variant& variant) {
  if (variant.byte_channels > 0) {
    const Kernel down[] = {reduce<u8, 1>, reduce<u8, 2>, reduce<u8, 3>, reduce<u8, 4>};
    const Kernel up[] = {expand<u8, u8, 1>, expand<u8, u8, 2>, expand<u8, u8, 3>,
                         expand<u8, u8, 4>};
    return (variant.is_up ? up : down)[variant.byte_channels - 1];
  }
  Kernel kernel = nullptr;
  if (variant.is_up) {
    with_expand_types(variant,
                      [&](auto in, auto out) { kernel = expand<decltype(in), decltype(out), 0>; });
  } else {
    with_sample_type(variant.from, [&](auto sample) { kernel = reduce<decltype(sample), 0>; });
  }
  return kernel;
}

}  // namespace steps_kernel

void launch_steps(const StepBatch& batch, const Variant& variant, gpu::Workspace workspace,
                  Stream stream) {
  using namespace steps_kernel;
  gpu::launch_dependent(kernel_for(variant), gpu::user_stream_grid(batch.blocks, kThreads), stream,
                        batch, workspace);
}

}  // namespace pixrush::ops::pyramid
