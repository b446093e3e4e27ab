#include "ops/resize/upscalers.hpp"

#include <algorithm>
#include <cstring>

#include "ops/host.hpp"
#ifdef __x86_64__
#include "ops/resize/avx2.hpp"
#endif

namespace pixrush::ops::resize {
namespace {

template <class Loop>
PIXRUSH_VECTORIZED void run_vectorized(const Loop& loop) {
  loop();
}

}  // namespace

ByteUpscaler::ByteUpscaler(std::span<const Taps> taps, const int* weights, size_t pitch) {
  constexpr int kZeroHighByte = 0x8000;  // This makes a byte shuffle zero the upper byte.
  const int last_window = taps.back().first + taps.back().count - kWindowBytes;
  const int outputs = static_cast<int>(taps.size());
  steps_.reserve(divide_up(taps.size(), size_t{kBlockPixels}) * (pitch / 2));
  for (int next = 0; next < outputs; next += kBlockPixels) {
    const int first_output = std::min(next, outputs - kBlockPixels);
    const int first_step = static_cast<int>(steps_.size());
    for (int i = 0; i < kBlockPixels; ++i) {
      const int output = first_output + i;
      const int group = i / kGroupPixels;
      const int pixel = i % kGroupPixels;
      for (int tap = 0; tap < taps[output].count; ++tap) {
        const size_t index = first_step + tap / 2;
        Step& step = index < steps_.size() ? steps_[index] : steps_.emplace_back();
        const int window = std::min(taps[output - pixel].first + tap / 2 * 2, last_window);
        const int weight = weights[output * pitch + tap];
        const int half = 2 * pixel + tap % 2;
        Pairs& pairs = step.pairs[group];
        step.windows[group] = window;
        pairs.offsets[half] = kZeroHighByte + taps[output].first + tap - window;
        pairs.low_weights[half] = static_cast<i16>(weight & 255);
        pairs.high_weights[half] = static_cast<i16>(weight >> 8);
      }
    }
    blocks_.push_back({first_output, first_step, static_cast<int>(steps_.size())});
  }
}

#ifdef __x86_64__

bool ByteUpscaler::supports(const Axis& axis) {
  // The table of steps for a longer row would not fit in the cache.
  constexpr int kMaxPixels = 1 << 16;
  return __builtin_cpu_supports("avx2") && axis.count >= kBlockPixels && axis.count <= kMaxPixels &&
         axis.span() >= kWindowBytes;
}

[[gnu::target("avx2")]] void ByteUpscaler::operator()(const u8* in, u8* out) const {
  const Step* steps = steps_.data();
  const __m256i half = _mm256_set1_epi32(kHalfWeight);
  for (const auto [first_output, first_step, end_step] : blocks_) {
    __m256i sums[kGroups] = {half, half, half, half};
    for (const Step* step = steps + first_step; step < steps + end_step; ++step) {
#pragma GCC unroll 4
      for (int group = 0; group < kGroups; ++group) {
        const auto* pairs = reinterpret_cast<const __m256i*>(&step->pairs[group]);
        __m128i window;
        std::memcpy(&window, in + step->windows[group], sizeof window);
        const __m256i samples = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(window), pairs[0]);
        sums[group] = _mm256_add_epi32(sums[group], weighted_pairs(samples, pairs[1], pairs[2]));
      }
    }
    const __m256i in_order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    const __m256i bytes = _mm256_permutevar8x32_epi32(to_bytes(sums), in_order);
    std::memcpy(out + first_output, &bytes, sizeof bytes);
  }
}

#else

bool ByteUpscaler::supports(const Axis& /*axis*/) { return false; }

void ByteUpscaler::operator()(const u8* /*in*/, u8* /*out*/) const { __builtin_unreachable(); }

#endif

FloatUpscaler::FloatUpscaler(std::span<const Taps> taps, const float* weights, size_t pitch)
    : taps_(taps), weights_(weights), pitch_(pitch), groups_(divide_up(taps.size(), kGroupPixels)) {
  const int samples = taps.back().first + taps.back().count;
  group_weights_.reserve(groups_.size() * kGroupPixels * pitch);
  for (size_t output = 0; output + kGroupPixels <= taps.size(); output += kGroupPixels) {
    const auto [first, count] = taps[output];
    Group& group = groups_[output / kGroupPixels];
    bool is_regular = first + count - 1 + static_cast<int>(kGroupPixels) <= samples;
    for (size_t pixel = 0; pixel < kGroupPixels; ++pixel) {
      group.offsets.at(pixel) = taps[output + pixel].first - first;
      is_regular = is_regular && taps[output + pixel].count == count &&
                   static_cast<size_t>(group.offsets.at(pixel)) < kGroupPixels;
    }
    group.first = first;
    group.taps = is_regular ? count : 0;
    for (size_t i = 0; i < group.taps * kGroupPixels; ++i) {
      group_weights_.push_back(weights[(output + i % kGroupPixels) * pitch + i / kGroupPixels]);
    }
  }
}

void FloatUpscaler::upscale(const float* in, float* out) const {
  using Floats = float __attribute__((vector_size(kGroupPixels * sizeof(float))));
  using Ints = int __attribute__((vector_size(kGroupPixels * sizeof(int))));
  const float* group_weights = group_weights_.data();
  size_t output = 0;
  for (const Group& group : groups_) {
    Ints offsets;
    std::memcpy(&offsets, group.offsets.data(), sizeof offsets);
    Floats sums{};
    for (int tap = 0; tap < group.taps; ++tap, group_weights += kGroupPixels) {
      Floats samples;
      Floats weights;
      std::memcpy(&samples, in + group.first + tap, sizeof samples);
      std::memcpy(&weights, group_weights, sizeof weights);
#ifdef __clang__
      samples = Floats{samples[offsets[0]], samples[offsets[1]], samples[offsets[2]],
                       samples[offsets[3]], samples[offsets[4]], samples[offsets[5]],
                       samples[offsets[6]], samples[offsets[7]]};
#else
      samples = __builtin_shuffle(samples, offsets);
#endif
      sums = tap == 0 ? samples * weights : sums + samples * weights;
    }
    if (group.taps > 0) {
      std::memcpy(out + output, &sums, sizeof sums);
      output += kGroupPixels;
      continue;
    }
    for (const size_t end = std::min(output + kGroupPixels, taps_.size()); output < end; ++output) {
      const auto [first, count] = taps_[output];
      float sum = in[first] * weights_[output * pitch_];
      for (int tap = 1; tap < count; ++tap) {
        sum += in[first + tap] * weights_[output * pitch_ + tap];
      }
      out[output] = sum;
    }
  }
}

// GCC exports the clones of a function with external linkage, whatever its visibility.
void FloatUpscaler::operator()(const float* in, float* out) const {
  run_vectorized([&] { upscale(in, out); });
}

}  // namespace pixrush::ops::resize
