#include "cli/metadata/xmp_edits.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>

#include "cli/common/text.hpp"
#include "cli/metadata/embedded_pictures.hpp"
#include "cli/metadata/private_data.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "core/xmp.hpp"

namespace pixrush::cli::xmp {
namespace {

// Calls change() for each top-level property, which returns whether it changed the property.
// Returns whether the packet could be parsed.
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
bool remove_parts_if(XmpProperty& property,
                     const std::function<bool(const XmpProperty&)>& is_unwanted) {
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

// The centre and the size of a region, as fractions of the picture's sides.
struct Region {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

Region oriented(Region region, int orientation) {
  if (transposes(orientation)) {
    region = {region.y, region.x, region.height, region.width};
  }
  const bool mirrors_x =
      orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  const bool mirrors_y =
      orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
  return {mirrors_x ? 1 - region.x : region.x, mirrors_y ? 1 - region.y : region.y, region.width,
          region.height};
}

// Consumes a number, and the separators before it, from the front of the text.
double take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(", "), text.size()));
  double number = 0;
  text = {std::from_chars(text.data(), text.data() + text.size(), number).ptr,
          text.data() + text.size()};
  return number;
}

// The Metadata Working Group's Area has fields for its centre and size. Its AppliedToDimensions has
// only the size fields.
void orient_fields(std::vector<XmpProperty> fields, int orientation) {
  Region region;
  const auto member_for = [&region](const XmpProperty& field) -> double* {
    const std::array members = {&region.x, &region.y, &region.width, &region.height};
    const size_t index = std::string_view("xywh").find(field.local_name());
    return field.local_name().size() == 1 && index < members.size() ? members.at(index) : nullptr;
  };
  std::erase_if(fields, [&](const XmpProperty& field) { return member_for(field) == nullptr; });
  for (const XmpProperty& field : fields) {
    std::string_view value = field.value();
    *member_for(field) = take_number(value);
  }
  region = oriented(region, orientation);
  for (XmpProperty& field : fields) {
    field.set_value(concat(*member_for(field)));
  }
}

// Microsoft's Rectangle is a single string with the top left corner and the size.
void orient_rectangle(XmpProperty& rectangle, int orientation) {
  std::string_view text = rectangle.value();
  const Region corner{take_number(text), take_number(text), take_number(text), take_number(text)};
  const auto [x, y, width, height] = oriented(
      {corner.x + corner.width / 2, corner.y + corner.height / 2, corner.width, corner.height},
      orientation);
  rectangle.set_value(concat(x - width / 2, ", ", y - height / 2, ", ", width, ", ", height));
}

void orient_regions_in(XmpProperty& property, int orientation) {
  if (property.local_name() == "Rectangle") {
    orient_rectangle(property, orientation);
    return;
  }
  orient_fields(property.parts(), orientation);
  for (XmpProperty& part : property.parts()) {
    orient_regions_in(part, orientation);
  }
}

}  // namespace

void orient_regions(std::string& packet, int orientation) {
  edit_packet(packet, [orientation](XmpProperty& property) {
    const bool has_regions =
        property.name() == "mwg-rs:Regions" || property.name() == "MP:RegionInfo";
    if (has_regions) {
      orient_regions_in(property, orientation);
    }
    return has_regions;
  });
}

// This function needs no parser, so it also works on a broken packet whose orientation has been
// applied.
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

// The strings are parts of property names. Google's Container lists what follows the picture.
bool describes_trailer(std::string_view packet) {
  return contains_any(packet,
                      {"hdrgm:", "Container:Directory", "Camera:MotionPhoto", "Camera:MicroVideo"});
}

void drop_color_space(std::string& packet) {
  const auto names_color_space = [](std::string_view text) {
    return contains_any(text, {"photoshop:ICCProfile", "photoshop:ColorMode", "exif:ColorSpace"});
  };
  if (names_color_space(packet)) {
    edit_packet(packet, [&](XmpProperty& property) {
      return remove_parts_if(
          property, [&](const XmpProperty& part) { return names_color_space(part.name()); });
    });
  }
}

void drop_trailer_description(std::string& packet) {
  if (describes_trailer(packet)) {
    edit_packet(packet, [](XmpProperty& property) {
      return remove_parts_if(
          property, [](const XmpProperty& part) { return describes_trailer(part.name()); });
    });
  }
}

bool erase_pictures(std::string& packet, bool keeps_private, std::set<std::string>& dropped) {
  const auto is_unwanted = [&](const XmpProperty& property) {
    if (contains_any(property.name(), {"Thumbnail", "xmpGImg:"}) ||
        (!keeps_private && (is_private_name(property.name()) || is_geotag(property.value())))) {
      return true;
    }
    // The other properties of Google's second picture and depth map only describe those.
    const bool holds_data = may_hold_picture(property.value());
    if (holds_data) {
      dropped.emplace(property.name());
    }
    return holds_data || contains_any(property.name(), {"GImage:", "GDepth:"});
  };
  // The parser stops at a zero byte, so anything after that byte is unchecked and is dropped.
  std::string checked = packet.substr(0, packet.find('\0'));
  if (!edit_packet(checked,
                   [&](XmpProperty& property) { return remove_parts_if(property, is_unwanted); })) {
    return false;
  }
  packet = std::move(checked);
  return true;
}

}  // namespace pixrush::cli::xmp
