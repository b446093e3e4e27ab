// The constants that the C interface's resize and load share.
#pragma once

#include "api/c/structs.hpp"

namespace pixrush::c {

inline std::optional<Fit> fit_named(pixrush_fit fit) {
  return named_by(fit, std::array{Fit::stretch, Fit::contain, Fit::cover, Fit::pad}, "fit");
}

inline std::optional<Resampling> resampling_named(pixrush_resampling filter) {
  using enum Resampling;
  return named_by(filter, std::array{nearest, box, bilinear, bicubic, lanczos}, "filter");
}

inline PassOrder order_named(pixrush_pass_order order) {
  using enum PassOrder;
  return named_by(order, std::array{pillow12, pillow13}, "order").value_or(pillow13);
}

}  // namespace pixrush::c
