#include "pipeline/loader/draws.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pixrush::pipeline {
namespace {

using Use = SplitMix64::Use;

// torchvision tries this many boxes.
constexpr int kBoxAttempts = 10;

Crop place_box(SplitMix64& random, Size box, Size picture) {
  const auto top = static_cast<int>(random.below(picture.height - box.height + 1));
  const auto left = static_cast<int>(random.below(picture.width - box.width + 1));
  return {left, top, left + box.width, top + box.height};
}

// How far a policy's operations go at the largest magnitude.
struct Extremes {
  double shear;
  double translation_x;
  double translation_y;
  double degrees;
  double factor_change;
  double dropped_bits;
};

// Draws one of the 13 operations or the identity.
void draw_operation(SplitMix64& random, const Extremes& most, int magnitude,
                    std::vector<AugmentStep>& steps) {
  using enum AugmentKind;
  const auto kind = static_cast<AugmentKind>(random.below(static_cast<int>(equalize) + 2));
  const double sign = random.chance(0.5) ? -1 : 1;
  // torchvision takes its magnitudes from torch.linspace, which steps from the nearer end in
  // floats.
  const auto scaled = [&](double extreme) -> double {
    const auto end = static_cast<float>(extreme);
    const float step = end / kMaxMagnitude;
    return magnitude < kMaxMagnitude / 2
               ? step * static_cast<float>(magnitude)
               : std::fma(step, static_cast<float>(magnitude - kMaxMagnitude), end);
  };
  switch (kind) {
    case shear_x:
    case shear_y:
      steps.push_back({kind, sign * scaled(most.shear)});
      break;
    case translate_x:
    case translate_y:
      steps.push_back({kind, sign * std::trunc(scaled(kind == translate_x ? most.translation_x
                                                                          : most.translation_y))});
      break;
    case rotate:
      steps.push_back({kind, sign * scaled(most.degrees)});
      break;
    case brightness:
    case saturation:
    case contrast:
    case sharpness:
      steps.push_back({kind, 1 + sign * scaled(most.factor_change)});
      break;
    case posterize:
      steps.push_back({kind, 8 - std::nearbyint(scaled(most.dropped_bits))});
      break;
    case solarize:
      steps.push_back({kind, 255 - scaled(255)});
      break;
    case autocontrast:
    case equalize:
      steps.push_back({kind, 0});
      break;
    default:
      break;
  }
}

void draw_policies(SplitMix64 random, const Augmentation& augmentation, Size row,
                   std::vector<AugmentStep>& steps) {
  if (const std::optional<RandAugment>& policy = augmentation.rand_augment) {
    constexpr double kTranslation = 150.0 / 331;
    const Extremes most{0.3, kTranslation * row.width, kTranslation * row.height, 30, 0.9, 4};
    for (int i = 0; i < policy->operations; ++i) {
      draw_operation(random, most, policy->magnitude, steps);
    }
  }
  if (augmentation.trivial_augment) {
    const auto magnitude = static_cast<int>(random.below(kMaxMagnitude + 1));
    draw_operation(random, {0.99, 32, 32, 135, 0.99, 6}, magnitude, steps);
  }
}

void draw_jitter(SplitMix64 random, const ColorJitter& jitter, std::vector<AugmentStep>& steps) {
  using enum AugmentKind;
  if (!random.chance(jitter.probability)) {
    return;
  }
  std::array strengths = {AugmentStep{brightness, jitter.brightness},
                          AugmentStep{contrast, jitter.contrast},
                          AugmentStep{saturation, jitter.saturation}, AugmentStep{hue, jitter.hue}};
  random.shuffle<AugmentStep>(strengths);
  for (const auto [kind, strength] : strengths) {
    if (strength > 0) {
      steps.push_back({kind, kind == hue
                                 ? random.between(-strength, strength)
                                 : random.between(std::max(1 - strength, 0.0), 1 + strength)});
    }
  }
}

}  // namespace

Crop draw_crop(const Draw& draw, const RandomCrop& ranges, Size picture) {
  SplitMix64 random(Use::crop, draw);
  for (int attempt = 0; attempt < kBoxAttempts; ++attempt) {
    const double area =
        1.0 * picture.width * picture.height * random.between(ranges.min_scale, ranges.max_scale);
    const double ratio = random.ratio_between(ranges.min_ratio, ranges.max_ratio);
    const double across = std::nearbyint(std::sqrt(area * ratio));
    const double down = std::nearbyint(std::sqrt(area / ratio));
    if (across > 0 && across <= picture.width && down > 0 && down <= picture.height) {
      return place_box(random, {static_cast<int>(across), static_cast<int>(down)}, picture);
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

bool draw_flip(const Draw& draw, double probability) {
  return SplitMix64(Use::flip, draw).chance(probability);
}

// Each kind has random numbers of its own, so that turning one on leaves the others' draws alone.
std::vector<AugmentStep> draw_steps(const Draw& draw, const Augmentation& augmentation, Size row) {
  std::vector<AugmentStep> steps;
  draw_policies({Use::policy, draw}, augmentation, row, steps);
  if (augmentation.color_jitter) {
    draw_jitter({Use::jitter, draw}, *augmentation.color_jitter, steps);
  }
  if (SplitMix64(Use::gray, draw).chance(augmentation.random_gray)) {
    steps.push_back({AugmentKind::gray, 0});
  }
  if (const std::optional<RandomBlur>& blur = augmentation.random_blur) {
    if (SplitMix64 random(Use::blur, draw); random.chance(blur->probability)) {
      steps.push_back({AugmentKind::blur, random.between(blur->min_sigma, blur->max_sigma)});
    }
  }
  if (const std::optional<RandomSolarize>& solarize = augmentation.random_solarize;
      solarize && SplitMix64(Use::solarize, draw).chance(solarize->probability)) {
    steps.push_back({AugmentKind::solarize, solarize->threshold});
  }
  return steps;
}

Crop draw_erased(const Draw& draw, const RandomErase& erase, Size row) {
  SplitMix64 random(Use::erase, draw);
  const bool erases = random.chance(erase.probability);
  for (int attempt = 0; erases && attempt < kBoxAttempts; ++attempt) {
    const double area =
        1.0 * row.width * row.height * random.between(erase.min_scale, erase.max_scale);
    const double ratio = random.ratio_between(erase.min_ratio, erase.max_ratio);
    const double down = std::nearbyint(std::sqrt(area * ratio));
    const double across = std::nearbyint(std::sqrt(area / ratio));
    if (across < row.width && down < row.height) {
      const Size box{static_cast<int>(across), static_cast<int>(down)};
      return box.width > 0 && box.height > 0 ? place_box(random, box, row) : Crop{};
    }
  }
  return {};
}

size_t draw_replacement(const Draw& draw, size_t sources, int attempt) {
  SplitMix64 random(Use::replacement, draw);
  size_t distance = 0;
  for (int i = 0; i <= attempt; ++i) {
    distance = 1 + random.below(sources - 1);
  }
  return (draw.index + distance) % sources;
}

}  // namespace pixrush::pipeline
