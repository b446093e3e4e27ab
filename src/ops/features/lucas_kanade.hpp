// Pyramidal Lucas-Kanade for one point, with the steps of OpenCV's `calcOpticalFlowPyrLK`. For host
// and device. Sums over a window are exact integers that are rounded once, so they do not depend on
// who adds them in which order.
#pragma once

#include <cmath>

#include "ops/features/pyramid.hpp"

namespace pixrush::ops::features {

// A window's sums then stay under 2^40, which two floats hold exactly.
constexpr int kLargestWindow = 127;

constexpr int kWeightBits = 14;
constexpr int kSampleFractionBits = 5;  // Gradients keep none.
constexpr int kSampleShift = kWeightBits - kSampleFractionBits;

struct FlowSettings {
  int window;
  int iterations;
  float min_squared_step;
  float min_eigenvalue;
};

// A window's top left pixel, and the bilinear weights of the four pixels from each of its own on.
struct Spot {
  int x;
  int y;
  int weights[4];
};

// Sums of the products of gradients.
struct Moments {
  float xx;
  float xy;
  float yy;
};

struct Followed {
  Point point;
  bool found;
  float residual;
};

// False for a NaN.
PIXRUSH_HOST_DEVICE bool is_in_reach(Point corner, const Level& level, int window) {
  const auto least = static_cast<float>(-window);
  return corner.x >= least && corner.x < static_cast<float>(level.width) && corner.y >= least &&
         corner.y < static_cast<float>(level.height);
}

PIXRUSH_HOST_DEVICE Spot spot_at(Point corner) {
  const auto weight = [](float share) {
    constexpr float kRounder = 0x1.8p23F;  // Its last place is 1.
    return bits_as<int>(share * (1 << kWeightBits) + kRounder) - bits_as<int>(kRounder);
  };
  const Point whole{floorf(corner.x), floorf(corner.y)};
  const float a = corner.x - whole.x;
  const float b = corner.y - whole.y;
  const int first = weight((1 - a) * (1 - b));
  const int right = weight(a * (1 - b));
  const int below = weight((1 - a) * b);
  return {static_cast<int>(whole.x),
          static_cast<int>(whole.y),
          {first, right, below, (1 << kWeightBits) - first - right - below}};
}

PIXRUSH_HOST_DEVICE Point corner_of(Point center, int window) {
  const float half = static_cast<float>(window - 1) * 0.5F;
  return {center.x - half, center.y - half};
}

// A Window has:
//   Moments take(before, spot)       Remembers the samples there, and their Scharr gradients.
//   Point mismatch(after, spot)      Sums the differences from those samples times each gradient.
//   int distance(before, spot, after, spot)   Sums the absolute differences from the last taken.
//
// Moves `guess` to where `point` went on one level. False if the level cannot tell.
template <class Window>
PIXRUSH_HOST_DEVICE bool refine(Window& window, const Level& before, const Level& after,
                                Point point, Point& guess, const FlowSettings& settings) {
  constexpr float kScale = 0x1p-20F;
  constexpr float kMinDeterminant = 0x1p-23F;
  constexpr float kWobble = 0.01F;
  const Point start = corner_of(point, settings.window);
  if (!is_in_reach(start, before, settings.window)) {
    return false;
  }
  const Moments sums = window.take(before, spot_at(start));
  const Moments m{sums.xx * kScale, sums.xy * kScale, sums.yy * kScale};
  const float determinant = m.xx * m.yy - m.xy * m.xy;
  const float eigenvalue = (m.yy + m.xx - sqrtf((m.xx - m.yy) * (m.xx - m.yy) + 4 * m.xy * m.xy)) /
                           static_cast<float>(2 * settings.window * settings.window);
  if (eigenvalue < settings.min_eigenvalue || determinant < kMinDeterminant) {
    return false;
  }
  const float inverse = kScale / determinant;
  const Point half = corner_of({0, 0}, settings.window);
  Point corner = corner_of(guess, settings.window);
  Point last{};
  for (int turn = 0; turn < settings.iterations; ++turn) {
    if (!is_in_reach(corner, after, settings.window)) {
      return false;
    }
    const Point b = window.mismatch(after, spot_at(corner));
    const Point step{(m.xy * b.y - m.yy * b.x) * inverse, (m.xy * b.x - m.xx * b.y) * inverse};
    corner = {corner.x + step.x, corner.y + step.y};
    guess = {corner.x - half.x, corner.y - half.y};
    if (step.x * step.x + step.y * step.y <= settings.min_squared_step) {
      break;
    }
    if (turn > 0 && fabsf(step.x + last.x) <= kWobble && fabsf(step.y + last.y) <= kWobble) {
      guess = {guess.x - step.x * 0.5F, guess.y - step.y * 0.5F};
      break;
    }
    last = step;
  }
  return true;
}

template <class Window>
PIXRUSH_HOST_DEVICE Followed follow(Window& window, const PyramidShape& shape, u8* before,
                                    u8* after, Point point, const FlowSettings& settings) {
  constexpr float kLargestFloat = 0x1.FFFFFEp127F;
  const bool is_finite = fabsf(point.x) <= kLargestFloat && fabsf(point.y) <= kLargestFloat;
  if (!is_finite || shape.levels == 0) {
    return {no_point(), false, 0};
  }
  float scale = 1 / static_cast<float>(1 << shape.levels);
  Point guess{point.x * scale, point.y * scale};
  bool found = false;
  for (int level = shape.levels - 1; level >= 0; --level) {
    scale *= 2;
    guess = {guess.x * 2, guess.y * 2};
    const Level from = shape.level_in(before, level);
    const Level to{after + (from.origin - before), from.pitch_bytes, from.width, from.height};
    found = refine(window, from, to, {point.x * scale, point.y * scale}, guess, settings);
  }
  const Level last = shape.level_in(after, 0);
  const Point corner = corner_of(guess, settings.window);
  if (!found || !is_in_reach(corner, last, settings.window)) {
    return {guess, false, 0};
  }
  const int distance = window.distance(
      shape.level_in(before, 0), spot_at(corner_of(point, settings.window)), last, spot_at(corner));
  return {guess, true,
          static_cast<float>(distance) /
              static_cast<float>(settings.window * settings.window << kSampleFractionBits)};
}

}  // namespace pixrush::ops::features
