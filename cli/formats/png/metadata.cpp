#include "cli/formats/png/metadata.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "cli/common/text.hpp"
#include "cli/metadata/colors.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/photoshop.hpp"
#include "cli/metadata/trailer.hpp"
#include "cli/metadata/transfer.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "core/lower_case.hpp"
#include "formats/png/encode/header_writer.hpp"
#include "formats/png/parse/chunks.hpp"
#include "formats/png/text_chunk.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
namespace {

constexpr size_t kPhysBytes = 9;
constexpr std::string_view kSrgbCodePoints{"\1\15\0\1", 4};
// The prefix of XMP in ImageMagick's raw profile "app1".
constexpr std::string_view kApp1XmpLabel{"http://ns.adobe.com/xap/1.0/\0", 29};
constexpr std::array kColorChunks = {"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"};
// The content of these chunks is known, so they cannot hide a picture.
constexpr std::array kStandardChunks = {"tIME", "oFFs", "pCAL", "sCAL", "sTER"};
// These chunks are read elsewhere, or describe the old file's palette, frames or layout.
constexpr std::array kHandledChunks = {"eXIf", "iCCP", "tRNS", "hIST", "sPLT", "acTL",
                                       "fcTL", "fdAT", "iDOT", "gmAP", "gdAT"};

template <size_t kCount>
bool is_among(std::string_view type, const std::array<const char*, kCount>& types) {
  return std::ranges::count(types, type) > 0;
}

// An unknown chunk is safe to copy only if the last letter of its type is lower case. A lower-case
// third letter is reserved, and some readers reject it (PNG, 5.4).
bool may_be_copied(const Block& chunk) {
  return is_among(chunk.name, kStandardChunks) ||
         ((chunk.name[3] & 0x20) != 0 && (chunk.name[2] & 0x20) == 0);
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

// Reads one of ImageMagick's raw profiles, and returns whether it is valid and of a known kind.
// PNG's own chunk for a kind takes precedence.
bool read_raw_profile(const std::string& kind, const std::string& text, FileMetadata& metadata) {
  const std::vector<u8> bytes = png::from_raw_profile(text);
  const std::string_view content = as_text(bytes);
  const auto fill = [](auto& field, std::string_view value) {
    if (field.empty()) {
      field.assign(value.begin(), value.end());
    }
  };
  if (kind == "iptc" || kind == "8bim") {
    // ImageMagick writes both profiles, and "8bim" includes "iptc".
    if (metadata.photoshop.size() < content.size()) {
      metadata.photoshop = photoshop::as_resources(content);
    }
  } else if (kind == "xmp" || (kind == "app1" && content.starts_with(kApp1XmpLabel))) {
    fill(metadata.xmp, content.substr(kind == "xmp" ? 0 : kApp1XmpLabel.size()));
  } else if (kind == "exif" || kind == "app1") {
    fill(metadata.exif, as_text(without_exif_identifier(bytes)));
  } else if (kind == "icc" || kind == "icm") {
    fill(metadata.colors.icc, content);
  } else {
    return false;
  }
  return !bytes.empty();
}

void read_text_chunk(Block chunk, png::MetadataInflater& inflater, FileMetadata& metadata) {
  const std::string keyword = latin1_to_utf8(png::keyword_of(chunk.content));
  if (keyword == png::kXmpKeyword) {
    return;
  }
  const std::string text = inflater.text_of(chunk.name, chunk.content);
  if (!keyword.starts_with(png::kRawProfileKeyword) ||
      !read_raw_profile(lower_case(keyword.substr(png::kRawProfileKeyword.size())), text,
                        metadata)) {
    metadata.texts.push_back(
        {keyword, chunk.name == "iTXt" ? text : latin1_to_utf8(text), std::move(chunk)});
  }
}

void read_ancillary(Block chunk, png::MetadataInflater& inflater, FileMetadata& metadata) {
  if (png::is_text_chunk(chunk.name)) {
    read_text_chunk(std::move(chunk), inflater, metadata);
  } else if (chunk.name == "pHYs") {
    metadata.resolution = resolution_in_phys(as_bytes(chunk.content));
  } else if (chunk.name == "bKGD" || chunk.name == "sBIT") {
    metadata.sample_blocks.push_back(std::move(chunk));
  } else if (!is_among(chunk.name, kColorChunks)) {
    chunk.pictures =
        is_among(chunk.name, kStandardChunks) ? Block::Pictures::none : Block::Pictures::unknown;
    metadata.other_blocks.push_back(std::move(chunk));
  } else if (std::ranges::count(metadata.colors.blocks, chunk.name, &Block::name) == 0) {
    metadata.colors.blocks.push_back(std::move(chunk));
  }
}

Bytes content_of_chunk(const std::vector<Block>& chunks, std::string_view type) {
  const auto found = std::ranges::find(chunks, type, &Block::name);
  return found == chunks.end() ? Bytes() : as_bytes(found->content);
}

// Returns what gAMA and cHRM say, unless they say sRGB, are invalid, or yield to an sRGB chunk.
std::optional<Colorimetry> colorimetry_of(const std::vector<Block>& chunks, bool is_gray) {
  constexpr double kChunkUnit = 1e-5;
  // Writers give sRGB a gamma of 2.2 for old viewers, and viewers treat that gamma as sRGB.
  constexpr double kSrgbGamma = 2.2;
  constexpr double kGammaTolerance = 0.03;
  constexpr double kChromaticityTolerance = 0.002;
  if (!content_of_chunk(chunks, "sRGB").empty()) {
    return std::nullopt;
  }
  std::optional<double> gamma;
  if (const Bytes content = content_of_chunk(chunks, "gAMA");
      content.size() == sizeof(u32) && big_endian_32(content, 0) > 0) {
    const double stated = 1 / (kChunkUnit * big_endian_32(content, 0));
    gamma = std::abs(stated - kSrgbGamma) > kGammaTolerance ? std::optional(stated) : std::nullopt;
  }
  Chromaticities xy = kSrgbChromaticities;
  if (const Bytes content = content_of_chunk(chunks, "cHRM");
      content.size() == xy.size() * sizeof(u32) && !is_gray) {
    for (size_t i = 0; i < xy.size(); ++i) {
      xy.at(i) = kChunkUnit * big_endian_32(content, i * sizeof(u32));
    }
  }
  const bool has_srgb_primaries = std::ranges::equal(
      xy, kSrgbChromaticities,
      [](double a, double b) { return std::abs(a - b) <= kChromaticityTolerance; });
  return (has_srgb_primaries && !gamma) || xy[1] == 0
             ? std::nullopt
             : std::optional(Colorimetry{"From PNG's gAMA and cHRM", xy, gamma});
}

void interpret_color_chunks(ColorDescription& colors) {
  colors.colorimetry = colorimetry_of(colors.blocks, false);
  const std::string_view code_points = as_text(content_of_chunk(colors.blocks, "cICP"));
  colors.code_points = code_points == kSrgbCodePoints ? "" : code_points;
}

void translate_color_chunks(ColorDescription& colors, std::string_view title, int channels,
                            Warnings& warnings) {
  // Beside a profile or an sRGB chunk, gAMA and cHRM are only a fallback for old viewers.
  const bool are_redundant =
      !colors.icc.empty() || std::ranges::count(colors.blocks, "sRGB", &Block::name) > 0;
  std::set<std::string> translated;
  std::set<std::string> dropped;
  for (const Block& chunk : colors.blocks) {
    if (chunk.name == "gAMA" || chunk.name == "cHRM") {
      translated.insert(chunk.name);
    } else if (chunk.name != "sRGB" && (chunk.name != "cICP" || !colors.code_points.empty())) {
      dropped.insert(chunk.name);
    }
  }
  if (!are_redundant && !translated.empty()) {
    if (const std::optional<Colorimetry> colorimetry =
            colorimetry_of(colors.blocks, channels == 1)) {
      colors.icc = make_profile(*colorimetry, channels == 1);
    }
    warnings.add(
        concat(title, " has no gamma or colour chunks (", join_names(translated), "), so ",
               colors.icc.empty() ? "the picture counts as sRGB" : "they become an ICC profile"));
  }
  if (!dropped.empty()) {
    warnings.add_loss(
        concat(title, " cannot hold the colour chunks, which are dropped: ", join_names(dropped)));
  }
}

// Most programs show only the last comment, so the real comments go last.
void translate_texts(std::vector<Text>& texts, std::string_view title, Warnings& warnings) {
  std::vector<Text> comments =
      extract_if(texts, [](const Text& text) { return text.keyword == kCommentKeyword; });
  std::set<std::string> keywords;
  for (Text& text : texts) {
    keywords.insert(text.keyword);
    text.text = text.keyword + ": " + text.text;
  }
  std::ranges::move(comments, std::back_inserter(texts));
  if (!keywords.empty()) {
    warnings.add(
        concat(title, " has no text chunks, so these become comments: ", join_names(keywords)));
  }
}

// A comment has no declared encoding. Text that is not UTF-8 is written as Latin-1, which keeps its
// bytes.
void fit_comments(std::vector<Text>& texts, Warnings& warnings) {
  for (Text& text : texts) {
    const std::string_view comment =
        std::string_view(text.text).substr(0, text.text.find_last_not_of('\0') + 1);
    if (text.block || comment.find('\0') != std::string_view::npos) {
      continue;
    }
    const bool is_ascii = std::ranges::all_of(as_bytes(comment), [](u8 b) { return b < 0x80; });
    text.block = !is_ascii && to_utf8(comment, "UTF-8")
                     ? Block{"iTXt", png::international_text(text.keyword, comment)}
                     : Block{"tEXt", concat(text.keyword, '\0', comment)};
  }
  if (std::erase_if(texts, [](const Text& text) { return !text.block; }) > 0) {
    warnings.add_loss("PNG cannot hold a comment that is not text, which is dropped");
  }
}

// What a PNG holds beside its default image and its metadata.
struct PngExtras {
  bool is_animated = false;
  bool has_gain_map = false;
  bool has_palette = false;
  Bytes trailer;
};

PngExtras read_chunks(Bytes file, const Limits& limits, FileMetadata& metadata) {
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
    if (type == "IHDR" && content.size() == png::kIhdrBytes) {
      extras.has_palette = content[kBitDepthOffset + 1] == kPaletteColorType;
      is_expanded = extras.has_palette || content[kBitDepthOffset] < 8;
    }
    is_expanded = is_expanded || type == "tRNS";
    if (png::is_valid_type(type) && png::is_ancillary(type) && !is_among(type, kHandledChunks) &&
        png::has_valid_crc(chunk)) {
      read_ancillary({type, std::string(as_text(content))}, inflater, metadata);
    }
  }
  if (is_expanded) {
    metadata.sample_blocks.clear();
  }
  return extras;
}

}  // namespace

void read_png_metadata(Bytes file, const Limits& limits, bool keeps_metadata,
                       FileMetadata& metadata, Warnings& warnings) {
  const PngExtras extras = read_chunks(file, limits, metadata);
  interpret_color_chunks(metadata.colors);
  if (extras.is_animated) {
    warnings.add_loss("the animation's frames are dropped, and only its default image is kept");
  }
  // The colours stay exact, but in a segmentation mask the indices are the labels.
  if (extras.has_palette) {
    warnings.add_silent_loss("the palette's indices become colours");
  }
  if (extras.has_gain_map) {
    warnings.add_loss("the HDR gain map is dropped");
  }
  report_trailer(extras.trailer, std::nullopt, metadata.xmp, keeps_metadata, warnings);
}

void translate_from_png(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  const std::string_view title = formats::codec_of(target.format).title;
  translate_color_chunks(metadata.colors, title, target.channels, warnings);
  if (handler_of(target.format).holds_comments) {
    translate_texts(metadata.texts, title, warnings);
  }
}

void fit_for_png(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  drop_mismatched_profile(metadata.colors.icc, target.channels, warnings);
  if (!metadata.resolution) {  // Cameras state it only in EXIF, where PNG readers do not look.
    metadata.resolution = exif::resolution_of(metadata.exif);
  }
  drop_broken_exif(metadata, warnings);
  if (!metadata.colors.icc.empty()) {  // PNG forbids iCCP together with sRGB.
    std::erase_if(metadata.colors.blocks, [](const Block& chunk) { return chunk.name == "sRGB"; });
  }
  // Some programs end XMP with a zero byte, which a text chunk may not hold.
  metadata.xmp.resize(metadata.xmp.find_last_not_of('\0') + 1);
  fit_comments(metadata.texts, warnings);

  if (const std::vector<Block> bound =
          extract_if(metadata.other_blocks, std::not_fn(may_be_copied));
      !bound.empty()) {
    warnings.add_loss("these chunks hold only for the old file, and are dropped: " +
                      join_names(names_of(bound)));
  }
}

std::vector<Bytes> splice_png(Bytes encoded, const FileMetadata& metadata,
                              std::vector<u8>& storage) {
  const auto append = [&storage](const Block& chunk) {
    png::append_chunk(storage, chunk.name, as_bytes(chunk.content));
  };
  std::ranges::for_each(metadata.colors.blocks, append);
  std::ranges::for_each(metadata.sample_blocks, append);
  if (metadata.resolution) {
    append({"pHYs", phys_for(*metadata.resolution)});
  }
  for (const Text& text : metadata.texts) {
    if (text.block) {
      append(*text.block);
    }
  }
  if (!metadata.photoshop.empty()) {
    append({"tEXt", concat(png::kRawProfileKeyword, "iptc", '\0',
                           png::to_raw_profile("IPTC profile", as_bytes(metadata.photoshop)))});
  }
  std::ranges::for_each(metadata.other_blocks, append);
  if (storage.empty()) {  // Each part costs a system call.
    return {encoded};
  }
  const size_t header_end = png::kSignature.size() + png::kChunkOverheadBytes + png::kIhdrBytes;
  return {encoded.first(header_end), storage, encoded.subspan(header_end)};
}

}  // namespace pixrush::cli
