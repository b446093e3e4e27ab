// The settings that Python gives by name, or as lists of numbers.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/enums.hpp"
#include "pixrush/options.hpp"
#include "pixrush/resizing.hpp"

namespace pixrush::python {

using Name = std::optional<std::string_view>;

inline Mode mode_of_pixels(std::string_view name) {
  using enum Mode;
  return choose("mode", name, {rgb, bgr, gray, rgba, gray_alpha, cmyk, luma, ycbcr, nv12});
}

inline std::optional<DType> dtype_of_pixels(Name name) {
  using enum DType;
  return name ? std::optional(choose("dtype", *name, {uint8, uint16, int16, float16, float32}))
              : std::nullopt;
}

inline Engine engine_named(std::string_view name) {
  return choose("engine", name, {Engine::automatic, Engine::cpu, Engine::cuda, Engine::hardware});
}

inline std::optional<Device> device_named(Name name) {
  return name ? std::optional(Device::parse(*name)) : std::nullopt;
}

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

// Boxes, sizes and positions, each of which Python gives as its fields.
template <class T, size_t kFields>
std::vector<T> from_fields(const std::vector<std::array<int, kFields>>& lists) {
  std::vector<T> all;
  all.reserve(lists.size());
  for (const std::array<int, kFields>& fields : lists) {
    all.push_back(std::apply([](auto... each) { return T{each...}; }, fields));
  }
  return all;
}

}  // namespace pixrush::python
