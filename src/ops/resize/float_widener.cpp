#include "ops/resize/float_widener.hpp"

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

FloatWidener::FloatWidener(std::span<const Taps> taps, const float* weights, size_t pitch)
    : taps_(taps), weights_(weights), pitch_(pitch), groups_(divide_up(taps.size(), kLanes)) {
  const int samples = taps.back().first + taps.back().count;
  lane_weights_.reserve(groups_.size() * kLanes * pitch);
  for (size_t result = 0; result + kLanes <= taps.size(); result += kLanes) {
    const auto [first, count] = taps[result];
    Group& group = groups_[result / kLanes];
    bool is_even = first + count - 1 + static_cast<int>(kLanes) <= samples;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      group.places.at(lane) = taps[result + lane].first - first;
      is_even = is_even && taps[result + lane].count == count &&
                static_cast<size_t>(group.places.at(lane)) < kLanes;
    }
    group.first = first;
    group.taps = is_even ? count : 0;
    for (size_t i = 0; i < group.taps * kLanes; ++i) {
      lane_weights_.push_back(weights[(result + i % kLanes) * pitch + i / kLanes]);
    }
  }
}

void FloatWidener::widen(const float* in, float* out) const {
  using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
  using Ints = int __attribute__((vector_size(kLanes * sizeof(int))));
  const float* lane_weights = lane_weights_.data();
  size_t result = 0;
  for (const Group& group : groups_) {
    Ints places;
    std::memcpy(&places, group.places.data(), sizeof places);
    Floats sums{};
    for (int tap = 0; tap < group.taps; ++tap, lane_weights += kLanes) {
      Floats samples;
      Floats weights;
      std::memcpy(&samples, in + group.first + tap, sizeof samples);
      std::memcpy(&weights, lane_weights, sizeof weights);
#ifdef __clang__
      samples =
          Floats{samples[places[0]], samples[places[1]], samples[places[2]], samples[places[3]],
                 samples[places[4]], samples[places[5]], samples[places[6]], samples[places[7]]};
#else
      samples = __builtin_shuffle(samples, places);
#endif
      sums = tap == 0 ? samples * weights : sums + samples * weights;
    }
    if (group.taps > 0) {
      std::memcpy(out + result, &sums, sizeof sums);
      result += kLanes;
      continue;
    }
    for (const size_t end = std::min(result + kLanes, taps_.size()); result < end; ++result) {
      const auto [first, count] = taps_[result];
      float sum = in[first] * weights_[result * pitch_];
      for (int tap = 1; tap < count; ++tap) {
        sum += in[first + tap] * weights_[result * pitch_ + tap];
      }
      out[result] = sum;
    }
  }
}

// GCC exports the clones of a function with external linkage, whatever its visibility.
void FloatWidener::operator()(const float* in, float* out) const {
  run_vectorized([&] { widen(in, out); });
}

}  // namespace pixrush::ops::resize
