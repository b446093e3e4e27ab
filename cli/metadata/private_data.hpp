// Telling positions, serial numbers and maker notes by their names, wherever metadata has names.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "cli/text.hpp"

namespace pixrush::cli {

// Makers invent names of their own, such as DJI's "GpsLongtitude" and "AbsoluteAltitude".
inline bool is_private_name(std::string_view name) {
  constexpr std::array kWords = {"gps",      "latitude",    "longitude", "longtitude",
                                 "altitude", "coordinates", "serial",    "makernote"};
  return std::ranges::any_of(kWords, [lower = lower_case(std::string(name))](const char* word) {
    return lower.find(word) != std::string::npos;
  });
}

// Geotagging programs also write keywords such as "geo:lat=48.137".
inline bool is_geotag(std::string_view keyword) {
  return keyword.starts_with("geo:lat=") || keyword.starts_with("geo:lon=") ||
         keyword.starts_with("geo:alt=");
}

}  // namespace pixrush::cli
