// The adjustments, blurs and warps of one image, grouped into passes over its pixels.
#pragma once

#include <variant>
#include <vector>

#include "ops/adjust/job.hpp"
#include "ops/warp/job.hpp"

namespace pixrush::ops::adjust {

class Program {
 public:
  struct Sharpen {
    float factor;
  };
  struct Blur {
    Box box;
    bool is_vertical;
  };
  using Pass = std::variant<Chain, Sharpen, Blur, warp::Spec>;

  Program() = default;
  Program(Mode mode, Rounding rounding) : mode_(mode), rounding_(rounding) {}

  // These append a step, unless it changes nothing. Values are as in AdjustOptions, and must have
  // been checked. All but a warp need 8-bit samples.
  void add(StepKind kind, double value = 0);
  void add_sharpness(double factor);
  // `sigma` is the radius of Pillow's GaussianBlur.
  void add_blur(double sigma);
  // The result has the image's size.
  void add_warp(const warp::Spec& spec) { passes_.emplace_back(spec); }

  [[nodiscard]] const std::vector<Pass>& passes() const { return passes_; }
  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] Rounding rounding() const { return rounding_; }

 private:
  Mode mode_ = Mode::rgb;
  Rounding rounding_ = Rounding::pillow13_1;
  std::vector<Pass> passes_;
};

}  // namespace pixrush::ops::adjust
