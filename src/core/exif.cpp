#include "core/exif.hpp"

#include "core/snapshot.hpp"
#include "core/tiff.hpp"

namespace pixrush {

bool has_tiff_header(Bytes exif) {
  const std::string_view start = as_text(exif).substr(0, 4);
  return exif.size() >= Tiff::kHeaderBytes &&
         (start == std::string_view("II*\0", 4) || start == std::string_view("MM\0*", 4));
}

std::optional<size_t> find_orientation_digit(std::string_view xmp) {
  for (const std::string_view key :
       {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const size_t at = xmp.find(key);
    if (at != std::string_view::npos && at + key.size() < xmp.size()) {
      return at + key.size();
    }
  }
  return std::nullopt;
}

int find_orientation(Bytes exif, std::string_view xmp) {
  const Tiff tiff(exif);
  std::optional<u32> value =
      tiff.read(tiff.find_number(tiff.first_directory(), exif_tag::kOrientation));
  if (const std::optional<size_t> at = value ? std::nullopt : find_orientation_digit(xmp)) {
    value = snapshot<1>(as_bytes(xmp).subspan(*at))[0] - '0';
  }
  return value && *value >= 1 && *value <= 8 ? static_cast<int>(*value) : 1;
}

Bytes without_exif_identifier(Bytes exif) {
  while (as_text(exif).starts_with(kExifIdentifier)) {
    exif = exif.subspan(kExifIdentifier.size());
  }
  return exif;
}

ThumbnailRange declared_thumbnail(Bytes exif) {
  const Tiff tiff(exif);
  const size_t directory = tiff.second_directory();
  return {tiff.number(directory, exif_tag::kThumbnailStart),
          tiff.number(directory, exif_tag::kThumbnailBytes)};
}

}  // namespace pixrush
