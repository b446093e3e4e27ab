#include "pipeline/load/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pixrush::pipeline {
namespace {

// The generator and its distributions are written out, since the standard's differ between
// libraries.
class SplitMix64 {
 public:
  enum class Use : u64 { order, crop, flip, replacement };

  SplitMix64(Use use, const Draw& draw) {
    for (const u64 part : {static_cast<u64>(use), draw.seed, draw.epoch, u64{draw.index}}) {
      state_ = next() ^ part;
    }
    state_ = next();
  }

  u64 below(u64 end) { return next() % end; }
  double between(double min, double max) {
    return min + (max - min) * (static_cast<double>(next() >> 11) * 0x1p-53);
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

}  // namespace

size_t shard_size(size_t sources, const LoaderOptions& options) {
  return options.drop_last ? sources / options.world_size / options.batch_size * options.batch_size
                           : divide_up(sources, options.world_size);
}

std::vector<size_t> shard_of_epoch(size_t sources, const LoaderOptions& options, u64 epoch) {
  std::vector<size_t> order(sources);
  std::iota(order.begin(), order.end(), 0);
  SplitMix64 random(SplitMix64::Use::order, {options.seed, epoch, 0});
  for (size_t left = sources; options.shuffle && left > 1; --left) {
    std::swap(order[left - 1], order[random.below(left)]);
  }
  std::vector<size_t> shard(shard_size(sources, options));
  for (size_t position = 0; position < shard.size(); ++position) {
    shard[position] = order[(position * options.world_size + options.rank) % order.size()];
  }
  return shard;
}

Crop Draw::crop(const RandomCrop& ranges, Size picture) const {
  constexpr int kAttempts = 10;
  SplitMix64 random(SplitMix64::Use::crop, *this);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const double area =
        1.0 * picture.width * picture.height * random.between(ranges.min_scale, ranges.max_scale);
    const double ratio =
        std::exp(random.between(std::log(ranges.min_ratio), std::log(ranges.max_ratio)));
    const double across = std::nearbyint(std::sqrt(area * ratio));
    const double down = std::nearbyint(std::sqrt(area / ratio));
    if (across > 0 && across <= picture.width && down > 0 && down <= picture.height) {
      const Size box{static_cast<int>(across), static_cast<int>(down)};
      const auto top = static_cast<int>(random.below(picture.height - box.height + 1));
      const auto left = static_cast<int>(random.below(picture.width - box.width + 1));
      return {left, top, left + box.width, top + box.height};
    }
  }
  // The fallback is the largest centred box whose ratio is within the range.
  const auto clamped = [](double side, int max) {
    return static_cast<int>(std::clamp<double>(std::nearbyint(side), 1, max));
  };
  const int width = clamped(picture.height * ranges.max_ratio, picture.width);
  const int height = clamped(picture.width / ranges.min_ratio, picture.height);
  const int left = (picture.width - width) / 2;
  const int top = (picture.height - height) / 2;
  return {left, top, left + width, top + height};
}

bool Draw::flip(double chance) const {
  return SplitMix64(SplitMix64::Use::flip, *this).between(0, 1) < chance;
}

size_t Draw::replacement(size_t sources, int attempt) const {
  SplitMix64 random(SplitMix64::Use::replacement, *this);
  size_t distance = 0;
  for (int i = 0; i <= attempt; ++i) {
    distance = 1 + random.below(sources - 1);
  }
  return (index + distance) % sources;
}

}  // namespace pixrush::pipeline
