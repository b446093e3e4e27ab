#include "cli/metadata/xmp_edits.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "cli/metadata/embedded_pictures.hpp"
#include "cli/text.hpp"
#include "core/exif.hpp"
#include "core/xmp.hpp"

namespace pixrush::cli::xmp {
namespace {

// These are parts of names, and Google's Container lists what follows the picture.
constexpr std::array kTrailerNames = {"hdrgm:", "Container:Directory", "Camera:MotionPhoto",
                                      "Camera:MicroVideo"};
// Makers invent names of their own, such as DJI's "GpsLongtitude" and "AbsoluteAltitude".
constexpr std::array kPrivateWords = {"gps",      "latitude", "longitude", "longtitude",
                                      "altitude", "serial",   "makernote"};
// These describe a picture, which may be in another property.
constexpr std::array kPictureNames = {"Thumbnail", "GImage:", "GDepth:", "xmpGImg:"};

template <size_t kCount>
bool contains_any(std::string_view text, const std::array<const char*, kCount>& parts) {
  return std::ranges::any_of(
      parts, [text](const char* part) { return text.find(part) != std::string_view::npos; });
}

// change(property) returns whether it has changed that top-level property. This returns whether
// the packet could be parsed.
bool edit_packet(std::string& packet, const std::function<bool(XmpProperty&)>& change) {
  const std::optional<XmpDocument> document = XmpDocument::parse(packet);
  if (!document) {
    return false;
  }
  bool changed = false;
  for (XmpProperty& property : document->properties()) {
    changed = change(property) || changed;
  }
  if (changed) {
    packet = document->serialize();
  }
  return true;
}

// Removes the property, or those of its parts at any depth, for which is_unwanted() holds.
bool remove_parts_if(XmpProperty& property, bool (*is_unwanted)(const XmpProperty&)) {
  if (is_unwanted(property)) {
    property.remove();
    return true;
  }
  bool changed = false;
  for (XmpProperty& part : property.parts()) {
    changed = remove_parts_if(part, is_unwanted) || changed;
  }
  return changed;
}

bool is_picture_property(const XmpProperty& property) {
  return contains_any(property.name(), kPictureNames) || may_hold_picture(property.value());
}

bool is_picture_or_private(const XmpProperty& property) {
  return is_private_name(property.name()) || is_picture_property(property);
}

}  // namespace

// This needs no parser, so it also works in a broken packet whose orientation has been applied.
void reset_orientation(std::string& packet) {
  if (const std::optional<size_t> at = find_orientation_digit(packet);
      at && packet[*at] >= '2' && packet[*at] <= '8') {
    packet[*at] = '1';
  }
}

void set_size(std::string& packet, u32 width, u32 height) {
  edit_packet(packet, [&](XmpProperty& property) {
    const std::string_view name = property.name();
    const bool is_width = name == "tiff:ImageWidth" || name == "exif:PixelXDimension";
    const bool is_height = name == "tiff:ImageLength" || name == "exif:PixelYDimension";
    if (is_width || is_height) {
      property.set_value(std::to_string(is_width ? width : height));
    }
    return is_width || is_height;
  });
}

bool describes_trailer(std::string_view packet) { return contains_any(packet, kTrailerNames); }

void drop_trailer_description(std::string& packet) {
  if (describes_trailer(packet)) {
    edit_packet(packet, [](XmpProperty& property) {
      return remove_parts_if(
          property, [](const XmpProperty& part) { return describes_trailer(part.name()); });
    });
  }
}

bool is_private_name(std::string_view name) {
  return contains_any(lower_case(std::string(name)), kPrivateWords);
}

bool erase_pictures(std::string& packet, bool keeps_private) {
  // The parser ends at a zero byte, and so would not see what follows one.
  std::string checked = packet.substr(0, packet.find('\0'));
  if (!edit_packet(checked, [&](XmpProperty& property) {
        return remove_parts_if(property,
                               keeps_private ? is_picture_property : is_picture_or_private);
      })) {
    return false;
  }
  packet = std::move(checked);
  return true;
}

}  // namespace pixrush::cli::xmp
