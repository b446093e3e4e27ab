// The random numbers that a loader's seed decides. Users resume from stored states, so any change
// to what is drawn from them needs a new version of LoaderState.
#pragma once

#include <cmath>
#include <span>

#include "core/base.hpp"

namespace pixrush::pipeline {

// What a series of random numbers belongs to.
struct Draw {
  u64 seed;
  u64 epoch;
  size_t index = 0;  // The source's index.
  size_t view = 0;
};

// The generator and its distributions are written out, since the standard's differ between
// libraries.
class SplitMix64 {
 public:
  enum class Use : u64 {
    order,
    crop,
    flip,
    replacement,
    policy,
    jitter,
    gray,
    blur,
    solarize,
    erase,
    buffer,
  };

  SplitMix64(Use use, const Draw& draw) {
    const u64 use_in_view = static_cast<u64>(use) | u64{draw.view} << 32;
    for (const u64 part : {use_in_view, draw.seed, draw.epoch, u64{draw.index}}) {
      state_ = next() ^ part;
    }
    state_ = next();
  }

  u64 below(u64 end) { return next() % end; }
  double between(double min, double max) {
    return min + (max - min) * (static_cast<double>(next() >> 11) * 0x1p-53);
  }
  // The result's logarithm is uniform.
  double ratio_between(double min, double max) {
    return std::exp(between(std::log(min), std::log(max)));
  }
  bool chance(double probability) { return between(0, 1) < probability; }

  template <class T>
  void shuffle(std::span<T> values) {
    for (size_t left = values.size(); left > 1; --left) {
      std::swap(values[left - 1], values[below(left)]);
    }
  }

 private:
  u64 next() {
    u64 bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  u64 state_ = 0;
};

}  // namespace pixrush::pipeline
