// The settings that Python gives by name.
#pragma once

#include <optional>
#include <string_view>

#include "core/enums.hpp"
#include "pixrush/options.hpp"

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

}  // namespace pixrush::python
