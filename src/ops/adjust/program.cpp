#include "ops/adjust/program.hpp"

#include <algorithm>
#include <cmath>

namespace pixrush::ops::adjust {
namespace {

bool changes_nothing(StepKind kind, double value) {
  switch (kind) {
    case StepKind::brightness:
    case StepKind::contrast:
    case StepKind::saturation:
      return value == 1;
    case StepKind::posterize:
      return value == 8;
    case StepKind::solarize:
      return value > 255;
    default:
      return false;
  }
}

float value_of_step(StepKind kind, double value) {
  if (kind == StepKind::hue) {
    return static_cast<float>(static_cast<int>(value * 255));
  }
  return static_cast<float>(kind == StepKind::solarize ? std::ceil(value)
                                                       : std::min(value, kMaxFactor));
}

// Returns the extended box of Gwosdek and others (2011) whose passes have the variance of the
// Gaussian. The mix of floats and doubles is Pillow's.
Box box_for(float sigma) {
  const float variance = sigma * sigma / kBoxPasses;
  const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const auto whole = static_cast<float>(std::floor((length - 1.0) / 2));
  const float fraction = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                         (6 * (variance - (whole + 1) * (whole + 1)));
  const float radius = whole + fraction;
  constexpr u32 kOne = 1 << 24;
  Box box{static_cast<int>(radius), static_cast<u32>(kOne / (radius * 2 + 1)), 0};
  box.outer_weight = (kOne - (2 * box.radius + 1) * box.inner_weight) / 2;
  return box;
}

}  // namespace

void Program::add(StepKind kind, double value) {
  const Step step{kind, value_of_step(kind, value)};
  if (changes_nothing(kind, value) || (step.mixes_channels() && pixel::channels_of(mode_) < 3)) {
    return;
  }
  Chain* chain = passes_.empty() ? nullptr : std::get_if<Chain>(&passes_.back());
  if (chain == nullptr || chain->count == kMaxSteps) {
    chain = &std::get<Chain>(passes_.emplace_back(Chain{}));
  }
  chain->steps[chain->count++] = step;
}

void Program::add_sharpness(double factor) {
  if (factor != 1) {
    passes_.emplace_back(Sharpen{static_cast<float>(std::min(factor, kMaxFactor))});
  }
}

void Program::add_blur(double sigma) {
  const Box box = box_for(static_cast<float>(sigma));
  for (const bool is_vertical : {false, true}) {
    passes_.emplace_back(Blur{box, is_vertical});
  }
}

}  // namespace pixrush::ops::adjust
