#include "cli/formats/jpeg/metadata.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/photoshop.hpp"
#include "cli/metadata/trailer.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "core/tiff.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/metadata_segments.hpp"

namespace pixrush::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kJfifLabel = "JFIF\0"sv;
constexpr size_t kJfifUnitOffset = 7;
constexpr size_t kJfifPayloadBytes = 14;
constexpr size_t kSegmentHeaderBytes = 4;
constexpr int kPhotoshopSegment = 13;
// APP11 holds content credentials and JPEG XT layers, which are both bound to the old file's bytes.
constexpr int kBoxSegment = 11;

// These segments are read elsewhere, or describe the coding or the layout of the old file.
constexpr std::array kHandledSegments = {std::pair{0, kJfifLabel},
                                         std::pair{0, "JFXX\0"sv},
                                         std::pair{0, "AVI1"sv},
                                         std::pair{1, kExifIdentifier},
                                         std::pair{1, jpeg::kXmpLabel},
                                         std::pair{1, jpeg::kXmpExtensionLabel},
                                         std::pair{2, jpeg::kIccLabel},
                                         std::pair{2, kMpfLabel},
                                         std::pair{2, "urn:iso:std:iso:ts:21496"sv},
                                         std::pair{8, "SPIFF\0"sv},
                                         std::pair{14, "Adobe"sv}};

// JFIF's units have the numbers of Resolution::Unit.
std::optional<Resolution> resolution_in_jfif(Bytes payload) {
  if (payload.size() < kJfifPayloadBytes || payload[kJfifUnitOffset] > 2) {
    return std::nullopt;
  }
  const Resolution resolution{static_cast<Resolution::Unit>(payload[kJfifUnitOffset]),
                              static_cast<double>(big_endian_16(payload, kJfifUnitOffset + 1)),
                              static_cast<double>(big_endian_16(payload, kJfifUnitOffset + 3))};
  const bool is_unspecified =
      resolution.x * resolution.y == 0 ||
      (resolution.unit == Resolution::Unit::none && resolution.x == resolution.y);
  return is_unspecified ? std::nullopt : std::optional(resolution);
}

// JFIF stores 16-bit integers, per inch or per centimetre.
std::optional<Resolution> in_jfif_units(Resolution resolution) {
  using enum Resolution::Unit;
  if (resolution.unit == metre) {
    const bool is_metric = std::fmod(resolution.x, 100) == 0 && std::fmod(resolution.y, 100) == 0;
    const double metres = is_metric ? 0.01 : 0.0254;
    resolution = {is_metric ? centimetre : inch, std::round(resolution.x * metres),
                  std::round(resolution.y * metres)};
  }
  const auto [low, high] = std::minmax(resolution.x, resolution.y);
  return low >= 1 && high <= 0xFFFF ? std::optional(resolution) : std::nullopt;
}

void fit_resolution(FileMetadata& metadata, bool is_lossless_rgb, Warnings& warnings) {
  if (!metadata.resolution) {
    return;
  }
  // A JFIF segment would make readers take RGB for YCbCr.
  metadata.resolution = is_lossless_rgb ? std::nullopt : in_jfif_units(*metadata.resolution);
  if (!metadata.resolution && !exif::resolution_of(metadata.exif)) {
    warnings.add_loss(concat(is_lossless_rgb ? "lossless RGB JPEG" : "JPEG",
                             " cannot hold the resolution, which is dropped"));
  }
}

// The encoder checks each item separately, so that only the items that do not fit are dropped.
void drop_oversized(FileMetadata& metadata, Warnings& warnings) {
  if (metadata.exif.size() > jpeg::kMaxExifBytes) {
    exif::drop_thumbnail(metadata.exif);
  }
  const auto drop_unless_it_fits = [&](const char* name, auto& bytes, const Metadata& alone) {
    if (failure_of([&] { jpeg::segment_bytes(alone); })) {
      warnings.add_loss(concat("JPEG has no room for the ", bytes.size(), " bytes of ", name,
                               ", which is dropped"));
      bytes.clear();
    }
  };
  drop_unless_it_fits("EXIF", metadata.exif, {metadata.exif, {}});
  drop_unless_it_fits("the ICC profile", metadata.colors.icc, {{}, metadata.colors.icc});
  drop_unless_it_fits("XMP", metadata.xmp, {{}, {}, as_bytes(metadata.xmp)});
}

// ImageInfo has one EXIF and one XMP, but a file may have further segments with other content.
void report_unread_segments(const JpegLayout& layout, const FileMetadata& metadata,
                            Warnings& warnings) {
  std::set<std::string_view> packets;
  bool has_other_exif = false;
  for (const auto& [code, payload] : layout.metadata) {
    const std::string_view text = code == jpeg::marker::kApp0 + 1 ? as_text(payload) : "";
    if (text.starts_with(jpeg::kXmpLabel)) {
      packets.insert(text.substr(jpeg::kXmpLabel.size()));
    } else if (const Bytes exif = without_exif_identifier(payload);
               text.starts_with(kExifIdentifier) && has_tiff_header(exif)) {
      has_other_exif = has_other_exif || !as_text(metadata.exif).starts_with(as_text(exif));
    }
  }
  if (has_other_exif) {
    warnings.add_loss("the file has several EXIF segments, of which only the first is kept");
  }
  if (packets.size() > 1) {
    warnings.add_loss("the file has several XMP segments, of which only the last is kept");
  }
  // Merging the extended XMP changes the packet, so an unchanged packet means that the merge
  // failed.
  if (!layout.find(jpeg::marker::kApp0 + 1, jpeg::kXmpExtensionLabel).empty() &&
      (packets.empty() || packets.contains(metadata.xmp))) {
    warnings.add_loss("the extended XMP is broken or belongs to no packet, and is dropped");
  }
}

// An MPF index has an entry for each picture, with its type (CIPA DC-007, 5.2.3.3).
size_t count_previews(Bytes mpf) {
  constexpr u32 kEntriesTag = 0xB002;
  constexpr size_t kMpEntryBytes = 16;
  constexpr u32 kLargeThumbnailClass = 0x01;
  const Tiff tiff(mpf);
  const Tiff::Range entries = tiff.values_of(tiff.first_directory(), kEntriesTag);
  size_t previews = 0;
  for (size_t at = entries.at; at + kMpEntryBytes <= entries.end(); at += kMpEntryBytes) {
    const u32 attributes = tiff.read(Tiff::Range{at, 4}).value_or(0);
    previews += (attributes >> 16 & 0xFF) == kLargeThumbnailClass ? 1 : 0;
  }
  return previews;
}

// Returns a segment's Block, with a name such as "APP12 (Ducky)".
Block block_of(int number, std::string_view payload) {
  constexpr size_t kMaxLabelBytes = 24;
  const std::string_view start = payload.substr(0, kMaxLabelBytes);
  const std::string label(start.begin(), std::ranges::find_if(start, [](unsigned char character) {
                            return std::isprint(character) == 0;
                          }));
  Block block{"APP" + std::to_string(number) + (label.empty() ? "" : " (" + label + ")"),
              std::string(payload), number};
  if (payload.starts_with("Ducky") || payload.starts_with("Adobe_CM")) {
    block.pictures = Block::Pictures::none;
  } else if (payload.starts_with("FPXR")) {  // Cameras use FlashPix segments for a preview.
    block.pictures = Block::Pictures::preview;
  }
  return block;
}

// Content that is too long for one segment continues in further segments.
void append_segments(std::vector<u8>& file, int code, std::string_view label,
                     std::string_view content) {
  while (!content.empty()) {
    const std::string_view part = content.substr(0, jpeg::kMaxPayloadBytes - label.size());
    const std::array header =
        big_endian_bytes(0xFF000000 | code << 16 | (2 + label.size() + part.size()));
    for (const Bytes bytes : {Bytes(header), as_bytes(label), as_bytes(part)}) {
      file.insert(file.end(), bytes.begin(), bytes.end());
    }
    content.remove_prefix(part.size());
  }
}

}  // namespace

void read_jpeg_metadata(const JpegLayout& layout, bool keeps_metadata, FileMetadata& metadata,
                        Warnings& warnings) {
  for (const auto& [code, payload] : layout.metadata) {
    const int number = code - jpeg::marker::kApp0;
    const std::string_view text = as_text(payload);
    const auto matches = [&](const auto& known) {
      return known.first == number && text.starts_with(known.second);
    };
    if (code == jpeg::marker::kCom) {
      metadata.texts.push_back({std::string(kCommentKeyword), std::string(text), std::nullopt});
    } else if (number == kPhotoshopSegment && text.starts_with(photoshop::kLabel)) {
      metadata.photoshop += text.substr(photoshop::kLabel.size());
    } else if (number == 0 && text.starts_with(kJfifLabel) && !metadata.resolution) {
      metadata.resolution = resolution_in_jfif(payload);
    } else if (std::ranges::none_of(kHandledSegments, matches) &&
               // Padding is dropped.
               text.find_first_not_of("\0\xFF"sv) != std::string_view::npos) {
      metadata.other_blocks.push_back(block_of(number, text));
    }
  }
  const Bytes mpf = layout.find(jpeg::marker::kApp0 + 2, kMpfLabel);
  report_trailer(layout.trailer, mpf.empty() ? std::nullopt : std::optional(count_previews(mpf)),
                 metadata.xmp, keeps_metadata, warnings);
  if (keeps_metadata) {
    report_unread_segments(layout, metadata, warnings);
  }
}

void fit_for_jpeg(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  drop_oversized(metadata, warnings);
  fit_resolution(metadata, !target.is_lossy && target.channels == 3, warnings);
  if (std::erase_if(metadata.other_blocks,
                    [](const Block& block) { return block.number == kBoxSegment; }) > 0) {
    warnings.add_loss(
        "the content credentials or other boxes in APP11 hold only for the old file, and are "
        "dropped");
  }
}

std::vector<Bytes> splice_jpeg(Bytes encoded, const FileMetadata& metadata,
                               std::vector<u8>& storage) {
  const auto after_segment = [encoded](size_t at) {
    return at + 2 + big_endian_16(encoded, at + 2);
  };
  // A new start marker and JFIF segment replace the encoder's.
  size_t start = 0;
  if (const std::optional<Resolution>& resolution = metadata.resolution) {
    const u32 densities = static_cast<u32>(resolution->x) << 16 | static_cast<u32>(resolution->y);
    storage = {0xFF, jpeg::marker::kSoi};
    // The version is 1.01, and there is no thumbnail.
    append_segments(storage, jpeg::marker::kApp0, kJfifLabel,
                    concat("\1\1", static_cast<char>(resolution->unit),
                           as_text(big_endian_bytes(densities)), "\0\0"sv));
    start = as_text(encoded).substr(2 + kSegmentHeaderBytes).starts_with(kJfifLabel)
                ? after_segment(2)
                : 2;
  }
  // The other segments follow the encoder's application segments.
  const size_t header_bytes = storage.size();
  for (const Block& block : metadata.other_blocks) {
    append_segments(storage, jpeg::marker::kApp0 + block.number, "", block.content);
  }
  append_segments(storage, jpeg::marker::kApp0 + kPhotoshopSegment, photoshop::kLabel,
                  metadata.photoshop);
  for (const Text& text : metadata.texts) {
    append_segments(storage, jpeg::marker::kCom, "", text.text);
  }
  if (storage.empty()) {  // Each part costs a system call.
    return {encoded};
  }
  size_t end = 2;
  while (encoded[end + 1] >= jpeg::marker::kApp0 && encoded[end + 1] <= jpeg::marker::kApp15) {
    end = after_segment(end);
  }
  return {Bytes(storage).first(header_bytes), encoded.subspan(start, end - start),
          Bytes(storage).subspan(header_bytes), encoded.subspan(end)};
}

}  // namespace pixrush::cli
