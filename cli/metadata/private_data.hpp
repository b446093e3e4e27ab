// Recognises positions, serial numbers and maker notes by their names.
#pragma once

#include <string>
#include <string_view>

#include "cli/common/text.hpp"
#include "core/lower_case.hpp"

namespace pixrush::cli {

// Makers invent names of their own, such as DJI's "GpsLongtitude" and "AbsoluteAltitude".
inline bool is_private_name(std::string_view name) {
  return contains_any(lower_case(std::string(name)),
                      {"gps", "latitude", "longitude", "longtitude", "altitude", "coordinates",
                       "serial", "makernote"});
}

// Geotagging programs also write keywords such as "geo:lat=48.137".
inline bool is_geotag(std::string_view keyword) {
  return keyword.starts_with("geo:lat=") || keyword.starts_with("geo:lon=") ||
         keyword.starts_with("geo:alt=");
}

}  // namespace pixrush::cli
