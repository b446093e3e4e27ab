#include "cli/formats/jpeg/metadata.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/metadata/colors.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/photoshop.hpp"
#include "core/fail.hpp"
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
// It holds content credentials and JPEG XT's layers, which are both bound to the old file's bytes.
constexpr int kBoxSegment = 11;

// These are read elsewhere, or describe the coding or the layout of the old file.
constexpr std::array kHandledSegments = {std::pair{0, kJfifLabel},
                                         std::pair{0, "JFXX\0"sv},
                                         std::pair{0, "AVI1"sv},
                                         std::pair{1, kExifLabel},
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

// JFIF has whole numbers of 16 bits, for an inch or a centimetre.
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

void fit_color_chunks(ColorDescription& colors, int channels, Warnings& warnings) {
  // Beside a profile or an sRGB chunk, gAMA and cHRM only repeat that for old viewers.
  const bool are_redundant =
      !colors.icc.empty() || std::ranges::count(colors.chunks, "sRGB", &Chunk::type) > 0;
  std::set<std::string> translated;
  std::set<std::string> dropped;
  for (const Chunk& chunk : colors.chunks) {
    if (chunk.type == "gAMA" || chunk.type == "cHRM") {
      translated.insert(chunk.type);
    } else if (chunk.type != "sRGB" && (chunk.type != "cICP" || !is_srgb({{}, {chunk}}))) {
      dropped.insert(chunk.type);
    }
  }
  if (!are_redundant && !translated.empty()) {
    colors.icc = profile_from_chunks(colors.chunks, channels == 1);
    warnings.add(
        concat("JPEG has no gamma or colour chunks (", join_names(translated), "), so ",
               colors.icc.empty() ? "the picture counts as sRGB" : "they become an ICC profile"));
  }
  if (!dropped.empty()) {
    warnings.add_loss("JPEG cannot hold the colour chunks, which are dropped: " +
                      join_names(dropped));
  }
  colors.chunks.clear();
}

// Most programs show only the last comment, so the true comments go last.
void fit_texts(std::vector<Text>& texts, Warnings& warnings) {
  std::vector<Text> comments =
      extract_if(texts, [](const Text& text) { return text.keyword == kCommentKeyword; });
  std::set<std::string> keywords;
  for (Text& text : texts) {
    keywords.insert(text.keyword);
    text.text = text.keyword + ": " + text.text;
  }
  std::ranges::move(comments, std::back_inserter(texts));
  if (!keywords.empty()) {
    warnings.add("JPEG has no text chunks, so these become comments: " + join_names(keywords));
  }
}

// The encoder is asked about each part alone, so that only what has no room is dropped.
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

// Content that is too long for one segment goes on in further ones.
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

void read_jpeg_metadata(const JpegOutline& outline, FileMetadata& metadata) {
  for (const auto& [code, payload] : outline.metadata) {
    const int number = code - jpeg::marker::kApp0;
    const std::string_view text = as_text(payload);
    const auto is_this = [&](const auto& known) {
      return known.first == number && text.starts_with(known.second);
    };
    if (code == jpeg::marker::kCom) {
      metadata.texts.push_back({std::string(kCommentKeyword), std::string(text), std::nullopt});
    } else if (number == kPhotoshopSegment && text.starts_with(photoshop::kLabel)) {
      metadata.photoshop += text.substr(photoshop::kLabel.size());
    } else if (number == 0 && text.starts_with(kJfifLabel) && !metadata.resolution) {
      metadata.resolution = resolution_in_jfif(payload);
    } else if (std::ranges::none_of(kHandledSegments, is_this) &&
               text.find_first_not_of("\0\xFF"sv) != std::string_view::npos) {  // Or it is padding.
      metadata.other_segments.push_back({number, std::string(text)});
    }
  }
}

void fit_for_jpeg(FileMetadata& metadata, int channels, bool is_lossless, Warnings& warnings) {
  fit_color_chunks(metadata.colors, channels, warnings);
  fit_texts(metadata.texts, warnings);
  drop_oversized(metadata, warnings);
  fit_resolution(metadata, is_lossless && channels == 3, warnings);
  if (std::erase_if(metadata.other_segments,
                    [](const AppSegment& segment) { return segment.number == kBoxSegment; }) > 0) {
    warnings.add_loss(
        "the content credentials or other boxes in APP11 hold only for the old file, and are "
        "dropped");
  }
  if (!metadata.other_chunks.empty()) {
    warnings.add_loss("JPEG cannot hold these chunks, which are dropped: " +
                      join_names(names_of(metadata.other_chunks)));
  }
}

std::vector<u8> jpeg_segments_for(const FileMetadata& metadata) {
  std::vector<u8> segments;
  for (const auto& [number, payload] : metadata.other_segments) {
    append_segments(segments, jpeg::marker::kApp0 + number, "", payload);
  }
  append_segments(segments, jpeg::marker::kApp0 + kPhotoshopSegment, photoshop::kLabel,
                  metadata.photoshop);
  for (const Text& text : metadata.texts) {
    append_segments(segments, jpeg::marker::kCom, "", text.text);
  }
  return segments;
}

std::vector<Bytes> splice_jpeg(Bytes encoded, Bytes segments,
                               const std::optional<Resolution>& resolution,
                               std::vector<u8>& header) {
  const auto after_segment = [encoded](size_t at) {
    return at + 2 + big_endian_16(encoded, at + 2);
  };
  size_t start = 0;
  if (resolution) {
    const u32 densities = static_cast<u32>(resolution->x) << 16 | static_cast<u32>(resolution->y);
    header = {0xFF, jpeg::marker::kSoi};
    // The version is 1.01, and there is no thumbnail.
    append_segments(header, jpeg::marker::kApp0, kJfifLabel,
                    concat("\1\1", static_cast<char>(resolution->unit),
                           as_text(big_endian_bytes(densities)), "\0\0"sv));
    start = as_text(encoded).substr(2 + kSegmentHeaderBytes).starts_with(kJfifLabel)
                ? after_segment(2)
                : 2;
  }
  size_t end = 2;
  while (encoded[end + 1] >= jpeg::marker::kApp0 && encoded[end + 1] <= jpeg::marker::kApp15) {
    end = after_segment(end);
  }
  return {header, encoded.subspan(start, end - start), segments, encoded.subspan(end)};
}

}  // namespace pixrush::cli
