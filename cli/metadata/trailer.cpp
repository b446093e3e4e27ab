#include "cli/metadata/trailer.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "cli/common/text.hpp"
#include "cli/metadata/format_handler.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

// Less data than this after the picture is treated as junk, such as the remainder of a disk block.
constexpr size_t kMinUnknownBytes = 16 << 10;

// Some programs keep captions, ratings or edits after the picture, with a signature near the end.
// Returns the program's name, or an empty string.
std::string_view metadata_writer_of(Bytes trailer) {
  constexpr size_t kFooterBytes = 64;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kSignatures = {
      {{"AXS!", "AFCP"},
       {"AXS*", "AFCP"},
       {"\xA1\xB2\xC3\xD4", "FotoStation"},
       {"cbipcbbl", "Photo Mechanic"},
       {"CANON OPTIONAL DATA", "Canon's DPP"},
       {"zmie", "MIE"},
       {"/NIKON APP", "Nikon's NX Studio"}}};
  const std::string_view footer = as_text(trailer.last(std::min(trailer.size(), kFooterBytes)));
  const auto* const found = std::ranges::find_if(
      kSignatures, [footer](const auto& known) { return contains_any(footer, {known.first}); });
  return found == kSignatures.end() ? "" : found->second;
}

struct TrailerContents {
  size_t pictures = 0;
  size_t other_bytes = 0;  // Padding does not count.
  bool has_gain_map = false;
  bool has_mp4 = false;
};

TrailerContents contents_of(Bytes trailer) {
  TrailerContents contents;
  while (!trailer.empty()) {
    const EmbeddedPicture next = handler_of(kCameraFormat).find_embedded(trailer);
    const Bytes other =
        next.bytes.empty() ? trailer : trailer.first(next.bytes.data() - trailer.data());
    contents.other_bytes += std::ranges::count_if(other, [](u8 b) { return b != 0 && b != 0xFF; });
    contents.has_mp4 = contents.has_mp4 || contains_any(as_text(other), {"ftyp"});
    contents.pictures += next.bytes.empty() ? 0 : 1;
    contents.has_gain_map = contents.has_gain_map || next.is_gain_map;
    trailer = trailer.subspan(other.size() + next.bytes.size());
  }
  return contents;
}

}  // namespace

// Samsung's phones append records, each with a type, the length of its name, and that name.
bool starts_with_samsung_record(Bytes trailer) {
  constexpr size_t kNameOffset = 8;
  constexpr size_t kMinNameBytes = 4;
  if (trailer.size() < kNameOffset || big_endian_16(trailer, 0) != 0 ||
      (big_endian_32(trailer, 4) & 0xFFFFFF) != 0) {
    return false;
  }
  const std::string_view name = as_text(trailer).substr(kNameOffset, trailer[4]);
  return name.size() >= kMinNameBytes && std::ranges::all_of(name, [](unsigned char character) {
           return std::isalnum(character) != 0 || character == '_';
         });
}

void report_trailer(Bytes trailer, std::optional<size_t> indexed_previews, std::string_view xmp,
                    bool keeps_metadata, Warnings& warnings) {
  if (trailer.empty()) {
    return;
  }
  const TrailerContents contents = contents_of(trailer);
  const size_t previews = std::min(indexed_previews.value_or(0), contents.pictures);
  size_t further = contents.pictures - previews;
  if ((contents.has_gain_map || contains_any(xmp, {"hdrgm:"})) &&
      (further > 0 || contents.other_bytes > 0)) {
    warnings.add_loss("the HDR gain map is dropped");
    further -= std::min<size_t>(further, 1);
  }
  if (further > 0) {
    warnings.add_loss(concat(further, further == 1 ? " further picture" : " further pictures",
                             indexed_previews ? " of the MPO" : " after the first",
                             further == 1 ? " is dropped" : " are dropped"));
  }
  if (contents.has_mp4 ||
      (contents.other_bytes > 0 && contains_any(xmp, {":MotionPhoto", ":MicroVideo"}))) {
    warnings.add_loss("the motion photo's video is dropped");
  } else if (contents.other_bytes >= kMinUnknownBytes) {
    warnings.add_loss(
        concat("at least ", contents.other_bytes, " bytes of data after the picture are dropped"));
  } else if (keeps_metadata && starts_with_samsung_record(trailer)) {
    warnings.add("Samsung's records after the picture are dropped");
  }
  if (const std::string_view writer = metadata_writer_of(trailer);
      keeps_metadata && !writer.empty()) {
    warnings.add_loss(concat("the metadata of ", writer, " after the picture is dropped"));
  }
  if (keeps_metadata && previews > 0) {
    warnings.add("the preview after the picture is dropped");
  }
}

}  // namespace pixrush::cli
