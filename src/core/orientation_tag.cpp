#include "core/orientation_tag.hpp"

#include <optional>

namespace pixrush {
namespace {

using namespace std::string_view_literals;

std::optional<u32> exif_orientation(Bytes tiff) {
  constexpr size_t kHeaderBytes = 8;
  constexpr size_t kEntryBytes = 12;
  constexpr u32 kOrientationTag = 0x0112;
  constexpr u32 kTypeShort = 3;
  constexpr u32 kTypeLong = 4;

  const bool little_endian = as_text(tiff).starts_with("II");
  if (tiff.size() < kHeaderBytes || !(little_endian || as_text(tiff).starts_with("MM"))) {
    return std::nullopt;
  }
  const auto number = [&](size_t at, size_t size) {
    u32 value = 0;
    for (size_t i = 0; i < size; ++i) {
      value = value << 8 | tiff[little_endian ? at + size - 1 - i : at + i];
    }
    return value;
  };
  const size_t directory = number(4, 4);
  if (directory + 2 > tiff.size()) {
    return std::nullopt;
  }
  size_t entry = directory + 2;
  for (u32 left = number(directory, 2); left > 0 && entry + kEntryBytes <= tiff.size(); --left) {
    const u32 type = number(entry + 2, 2);
    if (number(entry, 2) == kOrientationTag && (type == kTypeShort || type == kTypeLong)) {
      return number(entry + 8, type == kTypeShort ? 2 : 4);
    }
    entry += kEntryBytes;
  }
  return std::nullopt;
}

std::optional<u32> xmp_orientation(std::string_view xmp) {
  for (const std::string_view key :
       {"tiff:Orientation=\"", "tiff:Orientation='", "<tiff:Orientation>"}) {
    const size_t at = xmp.find(key);
    if (at != std::string_view::npos && at + key.size() < xmp.size()) {
      return xmp[at + key.size()] - '0';
    }
  }
  return std::nullopt;
}

}  // namespace

int find_orientation(Bytes exif, std::string_view xmp) {
  const std::optional<u32> tag = exif_orientation(exif);
  const u32 value = tag ? *tag : xmp_orientation(xmp).value_or(1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

Bytes without_exif_label(Bytes exif) {
  constexpr std::string_view kLabel = "Exif\0\0"sv;
  while (as_text(exif).starts_with(kLabel)) {
    exif = exif.subspan(kLabel.size());
  }
  return exif;
}

}  // namespace pixrush
