// What the bindings of resize and load share.
#pragma once

#include "python/native/run.hpp"

namespace pixrush::python {

inline Fit fit_named(std::string_view name) {
  return choose("fit", name, {Fit::stretch, Fit::contain, Fit::cover, Fit::pad});
}

inline Resampling resampling_named(std::string_view name) {
  using enum Resampling;
  return choose("filter", name, {nearest, box, bilinear, bicubic, lanczos});
}

inline PassOrder order_named(std::string_view name) {
  return choose("order", name, {PassOrder::pillow12, PassOrder::pillow13});
}

void bind_loading(nb::module_& module);

}  // namespace pixrush::python
