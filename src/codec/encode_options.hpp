#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <tuple>

#include "core/fail.hpp"
#include "pixrush/encoding.hpp"

namespace pixrush::codec {

// Throws `invalid_argument` if a setting is given that is not among those that a format takes.
inline void check_settings(const EncodeOptions& options, std::string_view title,
                           std::initializer_list<std::string_view> taken) {
  using Setting = std::tuple<std::string_view, bool, std::string_view>;
  for (const auto& [name, is_set, formats] : std::initializer_list<Setting>{
           {"quality", options.quality.has_value(), "JPEG and WebP"},
           {"tables", !options.tables.empty(), "JPEG"},
           {"subsampling", options.subsampling.has_value(), "JPEG"},
           {"optimize", options.optimize, "JPEG"},
           {"progressive", options.progressive, "JPEG"},
           {"restart", options.restart != 0, "JPEG"},
           {"lossless", options.lossless, "JPEG and WebP"},
           {"predictor", options.predictor.has_value(), "JPEG"},
           {"bits", options.bits.has_value(), "JPEG, PNG and JPEG 2000"},
           {"background", options.background.value_or(kWhite) != kWhite, "JPEG"},
           {"effort", options.effort.has_value(), "PNG"},
           {"compression", options.compression.has_value(), "TIFF"}}) {
    if (is_set && std::ranges::count(taken, name) == 0) {
      fail(ErrorKind::invalid_argument, name, " is for ", formats, ", and the format is ", title);
    }
  }
}

}  // namespace pixrush::codec
