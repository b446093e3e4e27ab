// Bouguet's pyramidal Lucas-Kanade for one point, with the steps of OpenCV's
// `calcOpticalFlowPyrLK`. Host and device code share this file. Sums over a window are exact
// integers that are rounded once, so they do not depend on the order of summation.
#pragma once

#include <cmath>

#include "ops/features/pyramid.hpp"

namespace pixrush::ops::features {

// With this limit, a window's sums stay under 2^40, which two floats hold exactly.
constexpr int kMaxWindow = 127;

constexpr int kWeightBits = 14;
constexpr int kSampleFractionBits = 5;  // Gradients have no fraction bits.
constexpr int kSampleShift = kWeightBits - kSampleFractionBits;

struct FlowSettings {
  int window;
  int iterations;
  float min_squared_step;
  float min_eigenvalue;
};

// The subpixel position of a window: its top left pixel, and the bilinear weights of the 2 x 2
// pixels that each sample is interpolated from.
struct WindowPosition {
  int x;
  int y;
  int weights[4];
};

// The spatial gradient matrix G: the sums of the products of gradients over a window.
struct GradientMatrix {
  float xx;
  float xy;
  float yy;
};

struct PointResult {
  Point point;
  bool found;
  float residual;
};

// Returns false for a NaN.
PIXRUSH_HOST_DEVICE bool is_in_bounds(Point top_left, const Level& level, int window) {
  const auto min_coordinate = static_cast<float>(-window);
  return top_left.x >= min_coordinate && top_left.x < static_cast<float>(level.width) &&
         top_left.y >= min_coordinate && top_left.y < static_cast<float>(level.height);
}

PIXRUSH_HOST_DEVICE WindowPosition position_at(Point top_left) {
  const auto weight = [](float fraction) {
    constexpr float kRounder = 0x1.8p23F;  // The unit in its last place is 1.
    return bits_as<int>(fraction * (1 << kWeightBits) + kRounder) - bits_as<int>(kRounder);
  };
  const Point integer{floorf(top_left.x), floorf(top_left.y)};
  const float a = top_left.x - integer.x;
  const float b = top_left.y - integer.y;
  const int first = weight((1 - a) * (1 - b));
  const int right = weight(a * (1 - b));
  const int below = weight((1 - a) * b);
  return {static_cast<int>(integer.x),
          static_cast<int>(integer.y),
          {first, right, below, (1 << kWeightBits) - first - right - below}};
}

PIXRUSH_HOST_DEVICE Point top_left_of(Point center, int window) {
  const float half = static_cast<float>(window - 1) * 0.5F;
  return {center.x - half, center.y - half};
}

// A Window has these methods:
//   set_template(before, position)  Stores the samples at that position and their Scharr gradients,
//                                   and returns the GradientMatrix.
//   mismatch(after, position)       Returns the image mismatch vector: the sum of the differences
//                                   from the template, times each gradient.
//   sum_abs_diff(before, position, after, position)
//                                   Returns the sum of absolute differences from the template.
//
// Moves `guess` to the position of `point` in the second frame, on one level. Returns false if the
// window is out of bounds or has too little texture.
template <class Window>
PIXRUSH_HOST_DEVICE bool refine_on_level(Window& window, const Level& before, const Level& after,
                                         Point point, Point& guess, const FlowSettings& settings) {
  constexpr float kScale = 0x1p-20F;
  constexpr float kMinDeterminant = 0x1p-23F;
  constexpr float kOscillation = 0.01F;
  const Point start = top_left_of(point, settings.window);
  if (!is_in_bounds(start, before, settings.window)) {
    return false;
  }
  const GradientMatrix sums = window.set_template(before, position_at(start));
  const GradientMatrix g{sums.xx * kScale, sums.xy * kScale, sums.yy * kScale};
  const float determinant = g.xx * g.yy - g.xy * g.xy;
  const float eigenvalue = (g.yy + g.xx - sqrtf((g.xx - g.yy) * (g.xx - g.yy) + 4 * g.xy * g.xy)) /
                           static_cast<float>(2 * settings.window * settings.window);
  if (eigenvalue < settings.min_eigenvalue || determinant < kMinDeterminant) {
    return false;
  }
  const float inverse = kScale / determinant;
  const Point half = top_left_of({0, 0}, settings.window);
  Point top_left = top_left_of(guess, settings.window);
  Point last{};
  for (int iteration = 0; iteration < settings.iterations; ++iteration) {
    if (!is_in_bounds(top_left, after, settings.window)) {
      return false;
    }
    const Point b = window.mismatch(after, position_at(top_left));
    const Point step{(g.xy * b.y - g.yy * b.x) * inverse, (g.xy * b.x - g.xx * b.y) * inverse};
    top_left = {top_left.x + step.x, top_left.y + step.y};
    guess = {top_left.x - half.x, top_left.y - half.y};
    if (step.x * step.x + step.y * step.y <= settings.min_squared_step) {
      break;
    }
    if (iteration > 0 && fabsf(step.x + last.x) <= kOscillation &&
        fabsf(step.y + last.y) <= kOscillation) {
      guess = {guess.x - step.x * 0.5F, guess.y - step.y * 0.5F};
      break;
    }
    last = step;
  }
  return true;
}

template <class Window>
PIXRUSH_HOST_DEVICE PointResult track_point(Window& window, const PyramidShape& shape, u8* before,
                                            u8* after, Point point, const FlowSettings& settings) {
  constexpr float kMaxFloat = 0x1.FFFFFEp127F;
  const bool is_finite = fabsf(point.x) <= kMaxFloat && fabsf(point.y) <= kMaxFloat;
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
    found = refine_on_level(window, from, to, {point.x * scale, point.y * scale}, guess, settings);
  }
  const Level last = shape.level_in(after, 0);
  const Point top_left = top_left_of(guess, settings.window);
  if (!found || !is_in_bounds(top_left, last, settings.window)) {
    return {guess, false, 0};
  }
  const int distance = window.sum_abs_diff(shape.level_in(before, 0),
                                           position_at(top_left_of(point, settings.window)), last,
                                           position_at(top_left));
  return {guess, true,
          static_cast<float>(distance) /
              static_cast<float>(settings.window * settings.window << kSampleFractionBits)};
}

}  // namespace pixrush::ops::features
