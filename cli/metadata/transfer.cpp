#include "cli/metadata/transfer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/common/text.hpp"
#include "cli/metadata/colors.hpp"
#include "cli/metadata/embedded_pictures.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/photoshop.hpp"
#include "cli/metadata/private_data.hpp"
#include "cli/metadata/xmp_edits.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"

namespace pixrush::cli {
namespace {

void keep_only_colors(FileMetadata& metadata, Keep keep, Warnings& warnings) {
  ColorDescription colors = std::move(metadata.colors);
  if (colors.icc.empty() && colors.blocks.empty() && exif::specifies_adobe_rgb(metadata.exif)) {
    colors.icc = adobe_rgb_profile();
  }
  if (keep == Keep::none && !is_srgb(colors)) {
    warnings.add("the colour profile is not sRGB, so the colours look different without it");
  }
  const bool keeps_colors =
      keep == Keep::icc || (keep == Keep::icc_unless_srgb && !is_srgb(colors));
  metadata = {metadata.source, keeps_colors ? std::move(colors) : ColorDescription()};
}

void apply_orientation(FileMetadata& metadata, int orientation) {
  const bool is_transposed = transposes(orientation);
  exif::reset_orientation(metadata.exif, is_transposed);
  exif::drop_thumbnail(metadata.exif);
  xmp::reset_orientation(metadata.xmp);
  xmp::orient_regions(metadata.xmp, orientation);
  metadata.photoshop = photoshop::without_thumbnails_and_copies(metadata.photoshop);
  // ImageMagick repeats EXIF's tags as text.
  std::erase_if(metadata.texts,
                [](const Text& text) { return text.keyword == "exif:Orientation"; });
  if (metadata.resolution && is_transposed) {
    std::swap(metadata.resolution->x, metadata.resolution->y);
  }
}

// Thumbnails have the old colours, and would be shown without their profile.
void describe_as_srgb(FileMetadata& metadata) {
  metadata.colors = {};
  exif::specify_srgb(metadata.exif);
  exif::drop_thumbnail(metadata.exif);
  xmp::drop_color_space(metadata.xmp);
  metadata.photoshop = photoshop::without_thumbnails_and_copies(metadata.photoshop);
}

// A comment may have been converted from a text with a keyword, and then starts with that keyword.
bool is_private_text(const Text& text) {
  constexpr size_t kMaxKeywordBytes = 79;
  const size_t keyword_end = text.text.substr(0, kMaxKeywordBytes + 2).find(": ");
  return is_private_name(text.keyword) ||
         (keyword_end != std::string::npos && is_private_name(text.text.substr(0, keyword_end)));
}

// Drops whatever cannot be searched for pictures, and returns the names of what was dropped.
std::set<std::string> drop_unsearchable(FileMetadata& metadata) {
  std::set<std::string> dropped =
      names_of(extract_if(metadata.other_blocks, [](const Block& block) {
        return block.pictures == Block::Pictures::unknown;
      }));
  for (const Text& text :
       extract_if(metadata.texts, [](const Text& each) { return may_hold_picture(each.text); })) {
    dropped.insert("the text " + text.keyword);
  }
  return dropped;
}

// Thumbnails only repeat the picture, so they are dropped without a warning.
void erase_embedded(FileMetadata& metadata, bool keeps_private, Warnings& warnings) {
  if (!keeps_private) {
    std::erase_if(metadata.texts, is_private_text);
  }
  std::erase_if(metadata.other_blocks,
                [](const Block& block) { return block.pictures == Block::Pictures::preview; });
  std::set<std::string> dropped = drop_unsearchable(metadata);
  drop_broken_exif(metadata, warnings);
  if (!metadata.exif.empty()) {
    if (exif::holds_other_metadata(metadata.exif)) {
      dropped.insert("the XMP or IPTC within EXIF");
    }
    exif::erase_pictures(metadata.exif, keeps_private);
  }
  if (!metadata.xmp.empty() && !xmp::erase_pictures(metadata.xmp, keeps_private, dropped)) {
    metadata.xmp.clear();
    warnings.add_loss("the XMP is broken, and is dropped");
  }
  metadata.photoshop = photoshop::without_pictures(metadata.photoshop, keeps_private);
  if (!dropped.empty()) {
    warnings.add_loss("this metadata might hold the picture as it was, and is dropped: " +
                      join_names(dropped));
  }
}

}  // namespace

std::string_view to_string(Keep keep) {
  constexpr std::array kNames = {"all", "all but private", "icc", "icc unless srgb", "none"};
  return kNames.at(static_cast<size_t>(keep));
}

FileMetadata read_metadata(const Container& container, ImageInfo& info, const Limits& limits,
                           bool keeps_metadata, Warnings& warnings) {
  FileMetadata metadata{find_handler(formats::codec_of(info.kind).format),
                        {std::move(info.icc)},
                        std::move(info.exif),
                        std::move(info.xmp)};
  // XMP must be UTF-8, but some early programs wrote UTF-16.
  if (const size_t first_zero = metadata.xmp.find('\0'); first_zero <= 1) {
    metadata.xmp =
        to_utf8(metadata.xmp, first_zero == 0 ? "UTF-16BE" : "UTF-16LE").value_or(metadata.xmp);
  }
  container.read_metadata(limits, keeps_metadata, metadata, warnings);
  return metadata;
}

void revise_metadata(FileMetadata& metadata, Keep keep, const PixelChanges& changes,
                     Warnings& warnings) {
  if (changes.converts_to_srgb) {
    describe_as_srgb(metadata);
  }
  if (!keeps_tags(keep)) {
    keep_only_colors(metadata, keep, warnings);
    return;
  }
  xmp::drop_trailer_description(metadata.xmp);
  if (changes.changes_samples || changes.converts_to_srgb || changes.changes_content) {
    metadata.sample_blocks.clear();
  }
  if (changes.changes_content) {
    erase_embedded(metadata, keep == Keep::all, warnings);
  }
  if (changes.applied_orientation != 1) {
    apply_orientation(metadata, changes.applied_orientation);
  }
}

void set_size(FileMetadata& metadata, int width, int height) {
  exif::set_size(metadata.exif, width, height);
  xmp::set_size(metadata.xmp, width, height);
}

void drop_broken_exif(FileMetadata& metadata, Warnings& warnings) {
  if (!metadata.exif.empty() && !has_tiff_header(metadata.exif)) {
    warnings.add_loss("the EXIF is broken, and is dropped");
    metadata.exif.clear();
  }
}

void drop_mismatched_profile(std::vector<u8>& icc, int channels, Warnings& warnings) {
  if (!icc.empty() && !profile_fits(icc, channels)) {
    if (!is_srgb({icc})) {
      warnings.add("the ICC profile is for other channels, so it is dropped and not applied");
    }
    icc.clear();
  }
}

void fit_to_encoder(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  drop_mismatched_profile(metadata.colors.icc, target.channels, warnings);
  drop_broken_exif(metadata, warnings);
  std::set<std::string> dropped;
  for (const Text& text : std::exchange(metadata.texts, {})) {
    dropped.insert(text.keyword == kCommentKeyword ? "comments" : "the text " + text.keyword);
  }
  if (!std::exchange(metadata.photoshop, {}).empty()) {
    dropped.insert("IPTC and Photoshop's resources");
  }
  if (std::exchange(metadata.resolution, {}) && !exif::resolution_of(metadata.exif)) {
    dropped.insert("the resolution");
  }
  if (!dropped.empty()) {
    warnings.add_loss(concat(formats::codec_of(target.format).title,
                             " is written without this metadata: ", join_names(dropped)));
  }
}

void fit_metadata(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  if (target.changes_channels) {
    drop_mismatched_profile(metadata.colors.icc, target.channels, warnings);
  }
  const FormatHandler* source = metadata.source;
  std::string loss;
  if (source != nullptr && source->format != target.format) {
    if (source->translate_metadata != nullptr) {
      source->translate_metadata(metadata, target, warnings);
    }
    if (!metadata.other_blocks.empty()) {
      loss =
          concat(formats::codec_of(target.format).title, " cannot hold these ", source->block_term,
                 ", which are dropped: ", join_names(names_of(metadata.other_blocks)));
    }
    metadata.colors.blocks = metadata.sample_blocks = metadata.other_blocks = {};
  }
  handler_of(target.format).fit_metadata(metadata, target, warnings);
  warnings.add_loss(loss);
}

SplicedFile::SplicedFile(Bytes encoded, Format format, const FileMetadata& metadata) {
  const auto splice = handler_of(format).splice;
  parts_ = splice != nullptr ? splice(encoded, metadata, storage_) : std::vector{encoded};
}

void add_to_options(const FileMetadata& metadata, EncodeOptions& options) {
  options.exif.emplace_back(metadata.exif);
  options.icc.emplace_back(metadata.colors.icc);
  options.xmp.push_back(as_bytes(metadata.xmp));
}

}  // namespace pixrush::cli
