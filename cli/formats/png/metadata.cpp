#include "cli/formats/png/metadata.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/common/text.hpp"
#include "cli/metadata/photoshop.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/metadata_segments.hpp"
#include "formats/png/encode/head.hpp"
#include "formats/png/parse/chunks.hpp"
#include "formats/png/text_chunk.hpp"

namespace pixrush::cli {
namespace {

constexpr size_t kIhdrBytes = 13;
constexpr size_t kPhysBytes = 9;
constexpr std::array kColorChunks = {"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"};
constexpr std::array kStandardChunks = {"tIME", "oFFs", "pCAL", "sCAL", "sTER"};
// These are read elsewhere, or describe the old file's palette, frames or layout.
constexpr std::array kHandledChunks = {"eXIf", "iCCP", "tRNS", "hIST", "sPLT", "acTL",
                                       "fcTL", "fdAT", "iDOT", "gmAP", "gdAT"};

template <size_t kCount>
bool is_among(std::string_view type, const std::array<const char*, kCount>& types) {
  return std::ranges::count(types, type) > 0;
}

// Another chunk depends on the pixel data, unless the last letter of its type is small. A small
// third letter is reserved, and some readers refuse it (PNG, 5.4).
bool may_be_copied(const Chunk& chunk) {
  return is_standard_chunk(chunk) || ((chunk.type[3] & 0x20) != 0 && (chunk.type[2] & 0x20) == 0);
}

std::optional<Resolution> resolution_in_phys(Bytes content) {
  if (content.size() != kPhysBytes || big_endian_32(content, 0) == 0 ||
      big_endian_32(content, 4) == 0) {
    return std::nullopt;
  }
  return Resolution{content[8] == 1 ? Resolution::Unit::metre : Resolution::Unit::none,
                    static_cast<double>(big_endian_32(content, 0)),
                    static_cast<double>(big_endian_32(content, 4))};
}

std::string phys_for(const Resolution& resolution) {
  constexpr std::array kUnitsPerMetre = {1.0, 1 / 0.0254, 100.0, 1.0};
  const auto field = [&](double density) {
    const double per_metre = density * kUnitsPerMetre.at(static_cast<size_t>(resolution.unit));
    return big_endian_bytes(static_cast<u32>(std::clamp(std::round(per_metre), 1.0, 2147483647.0)));
  };
  return concat(as_text(field(resolution.x)), as_text(field(resolution.y)),
                resolution.unit == Resolution::Unit::none ? '\0' : '\1');
}

// Returns whether it is of a known kind. The chunks that PNG has for a kind come first.
bool read_raw_profile(const std::string& kind, const std::string& text, FileMetadata& metadata) {
  const std::vector<u8> bytes = png::from_raw_profile(text);
  const std::string_view content = as_text(bytes);
  const auto fill = [](auto& field, std::string_view value) {
    if (field.empty()) {
      field.assign(value.begin(), value.end());
    }
  };
  if (kind == "iptc" || kind == "8bim") {
    // ImageMagick writes both, and its "8bim" includes the other.
    if (metadata.photoshop.size() < content.size()) {
      metadata.photoshop = photoshop::as_resources(content);
    }
  } else if (kind == "xmp" || (kind == "app1" && content.starts_with(jpeg::kXmpLabel))) {
    fill(metadata.xmp, content.substr(kind == "xmp" ? 0 : jpeg::kXmpLabel.size()));
  } else if (kind == "exif" || kind == "app1") {
    fill(metadata.exif, as_text(without_exif_label(bytes)));
  } else if (kind == "icc" || kind == "icm") {
    fill(metadata.colors.icc, content);
  } else {
    return false;
  }
  return !bytes.empty();
}

void read_text_chunk(Chunk chunk, png::MetadataInflater& inflater, FileMetadata& metadata) {
  const std::string keyword = latin1_to_utf8(png::keyword_of(chunk.content));
  if (keyword == png::kXmpKeyword) {
    return;
  }
  const std::string text = inflater.text_of(chunk.type, chunk.content);
  if (!keyword.starts_with(png::kRawProfileKeyword) ||
      !read_raw_profile(lower_case(keyword.substr(png::kRawProfileKeyword.size())), text,
                        metadata)) {
    metadata.texts.push_back(
        {keyword, chunk.type == "iTXt" ? text : latin1_to_utf8(text), std::move(chunk)});
  }
}

void read_ancillary(Chunk chunk, png::MetadataInflater& inflater, FileMetadata& metadata) {
  if (png::is_text_chunk(chunk.type)) {
    read_text_chunk(std::move(chunk), inflater, metadata);
  } else if (chunk.type == "pHYs") {
    metadata.resolution = resolution_in_phys(as_bytes(chunk.content));
  } else if (chunk.type == "bKGD" || chunk.type == "sBIT") {
    metadata.sample_chunks.push_back(std::move(chunk));
  } else if (!is_among(chunk.type, kColorChunks)) {
    metadata.other_chunks.push_back(std::move(chunk));
  } else if (std::ranges::count(metadata.colors.chunks, chunk.type, &Chunk::type) == 0) {
    metadata.colors.chunks.push_back(std::move(chunk));
  }
}

// A comment has no stated encoding. What is not UTF-8 is written as Latin-1, which keeps its bytes.
void fit_comments(std::vector<Text>& texts, Warnings& warnings) {
  for (Text& text : texts) {
    const std::string_view comment =
        std::string_view(text.text).substr(0, text.text.find_last_not_of('\0') + 1);
    if (text.chunk || comment.find('\0') != std::string_view::npos) {
      continue;
    }
    const bool is_ascii = std::ranges::all_of(as_bytes(comment), [](u8 b) { return b < 0x80; });
    text.chunk = !is_ascii && to_utf8(comment, "UTF-8")
                     ? Chunk{"iTXt", png::international_text(text.keyword, comment)}
                     : Chunk{"tEXt", concat(text.keyword, '\0', comment)};
  }
  if (std::erase_if(texts, [](const Text& text) { return !text.chunk; }) > 0) {
    warnings.add_loss("PNG cannot hold a comment that is not text, which is dropped");
  }
}

}  // namespace

PngExtras read_png_metadata(Bytes file, const Limits& limits, FileMetadata& metadata) {
  constexpr size_t kBitDepthOffset = 8;
  constexpr u8 kPaletteColorType = 3;
  png::MetadataInflater inflater(limits);
  PngExtras extras;
  bool is_expanded = false;
  Bytes remaining = file.subspan(png::kSignature.size());
  for (Bytes chunk; !(chunk = png::first_chunk(remaining)).empty();) {
    remaining = remaining.subspan(chunk.size());
    const std::string type(as_text(png::type_of(chunk)));
    const Bytes content = png::content_of(chunk);
    if (type == "IEND") {
      extras.trailer = remaining;
      break;
    }
    extras.is_animated = extras.is_animated || type == "fdAT";
    extras.has_gain_map = extras.has_gain_map || type == "gdAT";
    if (type == "IHDR" && content.size() == kIhdrBytes) {
      extras.has_palette = content[kBitDepthOffset + 1] == kPaletteColorType;
      is_expanded = extras.has_palette || content[kBitDepthOffset] < 8;
    }
    is_expanded = is_expanded || type == "tRNS";
    if (png::is_valid_type(type) && png::is_ancillary(type) && !is_among(type, kHandledChunks) &&
        png::has_true_crc(chunk)) {
      read_ancillary({type, std::string(as_text(content))}, inflater, metadata);
    }
  }
  if (is_expanded) {
    metadata.sample_chunks.clear();
  }
  return extras;
}

bool is_standard_chunk(const Chunk& chunk) { return is_among(chunk.type, kStandardChunks); }

void fit_for_png(FileMetadata& metadata, Warnings& warnings) {
  if (!metadata.colors.icc.empty()) {  // PNG allows only one of the two.
    std::erase_if(metadata.colors.chunks, [](const Chunk& chunk) { return chunk.type == "sRGB"; });
  }
  // Some programs end XMP with a zero byte, which a text chunk may not hold.
  metadata.xmp.resize(metadata.xmp.find_last_not_of('\0') + 1);
  fit_comments(metadata.texts, warnings);
  if (!metadata.other_segments.empty()) {
    warnings.add_loss("PNG cannot hold these segments, which are dropped: " +
                      join_names(names_of(metadata.other_segments)));
  }
  if (const std::vector<Chunk> bound =
          extract_if(metadata.other_chunks, std::not_fn(may_be_copied));
      !bound.empty()) {
    warnings.add_loss("these chunks hold only for the old file, and are dropped: " +
                      join_names(names_of(bound)));
  }
}

std::vector<u8> png_chunks_for(const FileMetadata& metadata) {
  std::vector<u8> chunks;
  const auto append = [&chunks](const Chunk& chunk) {
    png::append_chunk(chunks, chunk.type, as_bytes(chunk.content));
  };
  std::ranges::for_each(metadata.colors.chunks, append);
  std::ranges::for_each(metadata.sample_chunks, append);
  if (metadata.resolution) {
    append({"pHYs", phys_for(*metadata.resolution)});
  }
  for (const Text& text : metadata.texts) {
    if (text.chunk) {
      append(*text.chunk);
    }
  }
  if (!metadata.photoshop.empty()) {
    append({"tEXt", concat(png::kRawProfileKeyword, "iptc", '\0',
                           png::to_raw_profile("IPTC profile", as_bytes(metadata.photoshop)))});
  }
  std::ranges::for_each(metadata.other_chunks, append);
  return chunks;
}

std::vector<Bytes> splice_png(Bytes encoded, Bytes chunks) {
  const size_t header_end = png::kSignature.size() + png::kChunkFrameBytes + kIhdrBytes;
  return {encoded.first(header_end), chunks, encoded.subspan(header_end)};
}

}  // namespace pixrush::cli
