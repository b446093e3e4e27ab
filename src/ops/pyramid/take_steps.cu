#include "gpu/device/intrinsics.cuh"
#include "ops/pyramid/step.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::pyramid {
namespace take_steps_kernel {

// What one thread does.
struct Strip {
  bool is_group;
  u32 across;  // The group, or the column of samples.
  int top;
  int bottom;  // No further than `top` if there is nothing to do.
};

// Columns are the slower, and so go first.
__device__ __forceinline__ Strip own_strip(const Walk& walk, u32 block, int height,
                                           u32 group_samples) {
  const u32 thread = block * kThreads + threadIdx.x;
  const u32 in_columns = walk.strips * walk.columns;
  const bool is_group = thread >= in_columns && walk.groups > 0;
  const u32 index = is_group ? thread - in_columns : thread;
  const u32 count = is_group ? walk.groups : walk.columns;
  const u32 place = index % count;
  const auto top = static_cast<int>(index / count * walk.strip_rows);
  const u32 skipped = place < kMarginGroups * group_samples ? 0 : walk.groups * group_samples;
  return {is_group, place + (is_group ? kMarginGroups : skipped), top,
          min(top + static_cast<int>(walk.strip_rows), height)};
}

// ---- Columns, of any type

template <class Value>
struct Five {
  Value of[5];
};

template <class Sample>
__device__ __forceinline__ void reduce_column(const Rows& in, const Rows& out, u32 channels,
                                              const Strip& strip) {
  using Value = Sum<Sample>;
  const auto x = static_cast<int>(strip.across / channels);
  u32 columns[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) {
    columns[i] = reflected(2 * x + i - 2, in.width) * channels + strip.across % channels;
  }
  const auto read = [&](int y) {
    const auto* row = in.row<const Sample>(reflected(y, in.height));
    Five<Value> five;
#pragma unroll
    for (int i = 0; i < 5; ++i) {
      five.of[i] = value_of<Value>(row[columns[i]]);
    }
    return five;
  };
  Five<Value> a = read(2 * strip.top - 2);
  Five<Value> b = read(2 * strip.top - 1);
  Five<Value> c = read(2 * strip.top);
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const Five<Value> d = read(2 * y + 1);
    const Five<Value> e = read(2 * y + 2);
    Value sums[5];
#pragma unroll
    for (int i = 0; i < 5; ++i) {
      sums[i] = weigh_five(a.of[i], b.of[i], c.of[i], d.of[i], e.of[i]);
    }
    out.row<Sample>(y)[strip.across] = sample_of<Sample>(
        scaled_down<kDownBits>(weigh_five(sums[0], sums[1], sums[2], sums[3], sums[4])));
    a = c;
    b = d;
    c = e;
  }
}

template <class In, class Out>
__device__ __forceinline__ void enlarge_column(const Step& step, u8* memory, const Strip& strip) {
  using Value = Sum<In, Out>;
  const Rows in = step.in.at(memory);
  const Rows base = step.base.at(memory);
  const Rows out = step.out.at(memory);
  const u32 channels = step.channels;
  const auto x = static_cast<int>(strip.across / channels);
  u32 columns[3];
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    columns[i] = lopsided(x / 2 + i - 1, in.width) * channels + strip.across % channels;
  }
  const auto read = [&](int y) -> Value {
    if (!step.in.exists()) {
      return 0;
    }
    const In* row = in.row<const In>(lopsided(y, in.height));
    const auto at = [&](int i) { return value_of<Value>(row[columns[i]]); };
    return x % 2 == 0 ? weigh_three(at(0), at(1), at(2)) : weigh_two(at(1), at(2));
  };
  const auto read_base = [&](int y) -> Value {
    return step.base.exists() ? value_of<Value>(base.row<const In>(y)[strip.across]) : 0;
  };
  const auto write = [&](int y, Value onto, Value sum) {
    out.row<Out>(y)[strip.across] = sample_of<Out>(combined(step.subtracts, onto, sum));
  };
  Value a = read(strip.top - 1);
  Value b = read(strip.top);
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const Value upper = read_base(2 * y);
    const Value lower = read_base(min(2 * y + 1, out.height - 1));
    const Value c = read(y + 1);
    write(2 * y, upper, weigh_three(a, b, c));
    if (2 * y + 1 < out.height) {
      write(2 * y + 1, lower, weigh_two(b, c));
    }
    a = b;
    b = c;
  }
}

// ---- Groups of bytes. Sums go two to a word, and are scaled so that the result is the high byte.

// `count` samples of one channel from byte `first` on, weighed by the bytes of `taps`.
// All but the words are constants once the loops are unrolled.
template <int kChannels, int kCount>
__device__ __forceinline__ u32 weigh_bytes(const Words<kCount>& words, int first, int count,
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
__device__ __forceinline__ Words<kCount> in_pairs(const SumAt& sum_at) {
  Words<kCount> pairs;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    pairs.of[i] = sum_at(2 * i) + (sum_at(2 * i + 1) << 16);
  }
  return pairs;
}

template <int kCount, class PairAt>
__device__ __forceinline__ Words<kCount> rounded_bytes(const PairAt& pair_at) {
  constexpr u32 kHalves = 0x00800080;
  Words<kCount> bytes;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    bytes.of[i] = __byte_perm(pair_at(2 * i) + kHalves, pair_at(2 * i + 1) + kHalves, 0x7531);
  }
  return bytes;
}

__device__ __forceinline__ bool has_double_words(const Rows& rows) {
  return (reinterpret_cast<size_t>(rows.data) | rows.pitch_bytes) % sizeof(uint2) == 0;
}

template <int kChannels, bool kIsAligned>
__device__ __forceinline__ void reduce_group(const Rows& in, const Rows& out, const Strip& strip) {
  constexpr int kLeadBytes = sizeof(uint2);
  constexpr int kWords = 2 * divide_up(kLeadBytes + (2 * kGroupPixels + 1) * kChannels, 8);
  const size_t first_byte = size_t{strip.across} * kGroupPixels * kChannels;
  const auto read = [&](int y) {
    const u8* at = in.row(reflected(y, in.height)) + (2 * first_byte - kLeadBytes);
    Words<kWords> words;
    if constexpr (kIsAligned) {
#pragma unroll
      for (int i = 0; i < kWords; i += 2) {
        const uint2 two = __ldg(reinterpret_cast<const uint2*>(at) + i / 2);
        words.of[i] = two.x;
        words.of[i + 1] = two.y;
      }
    } else {
      words = load_words<kWords>(at);
    }
    return in_pairs<2 * kChannels>([&](int sample) {
      const int first = kLeadBytes + (sample / kChannels - 1) * 2 * kChannels + sample % kChannels;
      return weigh_bytes<kChannels>(words, first, 5, 0x0104060401);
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
                  return weigh_five(a.of[i], b.of[i], c.of[i], d.of[i], e.of[i]);
                }));
    a = c;
    b = d;
    c = e;
  }
}

template <int kChannels>
__device__ __forceinline__ void enlarge_group(const Rows& in, const Rows& out, const Strip& strip) {
  constexpr int kLeadBytes = sizeof(u32);
  constexpr u64 kScale = 1 << (8 - kUpBits);
  const size_t first_byte = size_t{strip.across} * kGroupPixels * kChannels;
  const auto load = [&](int y) {
    return load_words<kChannels + 2>(in.row(lopsided(y, in.height)) + (first_byte - kLeadBytes));
  };
  const auto widen = [&](const Words<kChannels + 2>& words) {
    return in_pairs<4 * kChannels>([&](int sample) {
      const int x = sample / kChannels;
      const int own = kLeadBytes + x / 2 * kChannels + sample % kChannels;
      return x % 2 == 0 ? weigh_bytes<kChannels>(words, own - kChannels, 3, kScale * 0x010601)
                        : weigh_bytes<kChannels>(words, own, 2, kScale * 0x0404);
    });
  };
  const auto write = [&](int y, const Words<2 * kChannels>& words) {
    u8* at = out.row(y) + 2 * first_byte;
    if (has_double_words(out)) {
#pragma unroll
      for (int i = 0; i < kChannels; ++i) {
        reinterpret_cast<uint2*>(at)[i] = {words.of[2 * i], words.of[2 * i + 1]};
      }
    } else {
      store_words(at, words);
    }
  };
  auto next = load(strip.top + 1);
  auto a = widen(load(strip.top - 1));
  auto b = widen(load(strip.top));
#pragma unroll 1
  for (int y = strip.top; y < strip.bottom; ++y) {
    const auto c = widen(next);
    next = load(y + 2);
    write(2 * y, rounded_bytes<2 * kChannels>(
                     [&](int i) { return weigh_three(a.of[i], b.of[i], c.of[i]); }));
    if (2 * y + 1 < out.height) {
      write(2 * y + 1,
            rounded_bytes<2 * kChannels>([&](int i) { return weigh_two(b.of[i], c.of[i]); }));
    }
    a = b;
    b = c;
  }
}

// ---- The kernels. kChannels is 0 unless they take groups.

template <class Sample, int kChannels>
__global__ void __launch_bounds__(kThreads)
    reduce(const __grid_constant__ Walks all, gpu::Workspace workspace) {
  const auto [walk, block] = all.share(workspace, blockIdx.x);
  const Rows in = walk.step.in.at(workspace.base);
  const Rows out = walk.step.out.at(workspace.base);
  const Strip strip = own_strip(walk, block, out.height, kGroupPixels * kChannels);
  if (strip.top >= strip.bottom) {
    return;
  }
  if (!strip.is_group) {
    reduce_column<Sample>(in, out, walk.step.channels, strip);
  } else if constexpr (kChannels > 0) {
    if (has_double_words(in)) {
      reduce_group<kChannels, true>(in, out, strip);
    } else {
      reduce_group<kChannels, false>(in, out, strip);
    }
  }
}

template <class In, class Out, int kChannels>
__global__ void __launch_bounds__(kThreads)
    enlarge(const __grid_constant__ Walks all, gpu::Workspace workspace) {
  const auto [walk, block] = all.share(workspace, blockIdx.x);
  const Step& step = walk.step;
  const Strip strip =
      own_strip(walk, block, divide_up(step.out.rows.height, 2), 2 * kGroupPixels * kChannels);
  if (strip.top >= strip.bottom) {
    return;
  }
  if (!strip.is_group) {
    enlarge_column<In, Out>(step, workspace.base, strip);
  } else if constexpr (kChannels > 0) {
    enlarge_group<kChannels>(step.in.at(workspace.base), step.out.at(workspace.base), strip);
  }
}

using Kernel = void (*)(Walks, gpu::Workspace);

Kernel kernel_for(const Variant& variant) {
  if (variant.byte_channels > 0) {
    const Kernel down[] = {reduce<u8, 1>, reduce<u8, 2>, reduce<u8, 3>, reduce<u8, 4>};
    const Kernel up[] = {enlarge<u8, u8, 1>, enlarge<u8, u8, 2>, enlarge<u8, u8, 3>,
                         enlarge<u8, u8, 4>};
    return (variant.is_up ? up : down)[variant.byte_channels - 1];
  }
  Kernel kernel = nullptr;
  if (variant.is_up) {
    with_types_up(variant,
                  [&](auto in, auto out) { kernel = enlarge<decltype(in), decltype(out), 0>; });
  } else {
    with_sample_type(variant.from, [&](auto sample) { kernel = reduce<decltype(sample), 0>; });
  }
  return kernel;
}

}  // namespace take_steps_kernel

void take_steps(const Walks& all, const Variant& variant, gpu::Workspace workspace, Stream stream) {
  using namespace take_steps_kernel;
  gpu::launch(kernel_for(variant), gpu::callers_grid(all.blocks, kThreads), stream, all, workspace);
}

}  // namespace pixrush::ops::pyramid
