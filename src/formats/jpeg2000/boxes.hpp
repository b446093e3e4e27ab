// The boxes of a JP2 or JPH file (ITU-T T.800, annex I), which say what a codestream's components
// mean.
#pragma once

#include <optional>
#include <vector>

#include "core/exif.hpp"
#include "formats/jpeg2000/fields.hpp"
#include "pixrush/options.hpp"

namespace pixrush::jpeg2000 {

constexpr std::string_view kSignatureBox{"\0\0\0\x0CjP  \r\n\x87\n", 12};
// These start the `uuid` boxes that hold metadata.
constexpr std::string_view kExifUuid = "JpgTiffExif->JP2";
constexpr std::string_view kXmpUuid =
    "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC";

// How a `colr` box gives the colour space.
namespace color_method {
constexpr u32 kEnumerated = 1;
constexpr u32 kRestrictedIcc = 2;
constexpr u32 kAnyIcc = 3;
}  // namespace color_method

namespace enumerated_space {
constexpr u32 kCmyk = 12;
constexpr u32 kSrgb = 16;
constexpr u32 kGray = 17;
constexpr u32 kSycc = 18;
constexpr u32 kExtendedSrgb = 20;
constexpr u32 kRommRgb = 21;
}  // namespace enumerated_space

namespace channel_type {
constexpr u32 kColor = 0;
constexpr u32 kOpacity = 1;
constexpr u32 kPremultipliedOpacity = 2;
}  // namespace channel_type

struct PaletteColumn {
  Depth depth;
  std::vector<int> entries{};  // There is at least one.
};

// Where a channel's samples come from.
struct ChannelSource {
  size_t component = 0;
  std::optional<size_t> column{};  // The column of the palette, if the samples are indices.
};

struct ChannelDefinition {
  size_t channel = 0;
  u32 type = channel_type::kColor;
  u32 color = 0;  // The colour's number, from 1, or 0 for the whole image.
};

struct Boxes {
  size_t codestream_byte = 0;
  std::optional<u32> color_space{};  // One of `enumerated_space`, or another of T.801's.
  std::vector<PaletteColumn> palette{};
  std::vector<ChannelSource> mapping{};
  std::vector<ChannelDefinition> definitions{};
  Metadata metadata{};  // This points into the file.
};

// A bare codestream gives the defaults. Throws `truncated`, `malformed` or `too_large`.
Boxes read_boxes(Bytes file, const Limits& limits);

}  // namespace pixrush::jpeg2000
