#include "ops/resize/float_upscaler.hpp"

#include <algorithm>
#include <cstring>

#include "ops/host.hpp"

namespace pixrush::ops::resize {
namespace {

template <class Loop>
PIXRUSH_VECTORIZED void run_vectorized(const Loop& loop) {
  loop();
}

}  // namespace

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
