#include "cli/metadata/transfer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/common/text.hpp"
#include "cli/formats/jpeg/metadata.hpp"
#include "cli/formats/png/metadata.hpp"
#include "cli/metadata/colors.hpp"
#include "cli/metadata/embedded_pictures.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/photoshop.hpp"
#include "cli/metadata/private_data.hpp"
#include "cli/metadata/trailer.hpp"
#include "cli/metadata/xmp_edits.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/jpeg/format.hpp"
#include "formats/jpeg/metadata_segments.hpp"

namespace pixrush::cli {
namespace {

void keep_only_colors(FileMetadata& metadata, Keep keep, Warnings& warnings) {
  ColorDescription colors = std::move(metadata.colors);
  if (colors.icc.empty() && colors.chunks.empty() && exif::specifies_adobe_rgb(metadata.exif)) {
    colors.icc = adobe_rgb_profile();
  }
  if (keep == Keep::none && !is_srgb(colors)) {
    warnings.add("the colour profile is not sRGB, so the colours look different without it");
  }
  const bool keeps_colors =
      keep == Keep::icc || (keep == Keep::icc_unless_srgb && !is_srgb(colors));
  metadata = {keeps_colors ? std::move(colors) : ColorDescription()};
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

bool is_known_to_hold_no_picture(const AppSegment& segment) {
  return segment.payload.starts_with("Ducky") || segment.payload.starts_with("Adobe_CM");
}

// A comment may have been made of a PNG's text, and then starts with its keyword.
bool is_private_text(const Text& text) {
  constexpr size_t kMaxKeywordBytes = 79;
  const size_t keyword_end = text.text.substr(0, kMaxKeywordBytes + 2).find(": ");
  return is_private_name(text.keyword) ||
         (keyword_end != std::string::npos && is_private_name(text.text.substr(0, keyword_end)));
}

// What cannot be searched for pictures is dropped whole. This returns the names of what was.
std::set<std::string> drop_unsearchable(FileMetadata& metadata) {
  std::set<std::string> dropped =
      names_of(extract_if(metadata.other_segments, std::not_fn(is_known_to_hold_no_picture)));
  dropped.merge(names_of(extract_if(metadata.other_chunks, std::not_fn(is_standard_chunk))));
  for (const Text& text :
       extract_if(metadata.texts, [](const Text& each) { return may_hold_picture(each.text); })) {
    dropped.insert("the text " + text.keyword);
  }
  return dropped;
}

void drop_broken_exif(FileMetadata& metadata, Warnings& warnings) {
  if (!metadata.exif.empty() && !has_tiff_header(metadata.exif)) {
    warnings.add_loss("the EXIF is broken, and is dropped");
    metadata.exif.clear();
  }
}

// Thumbnails only repeat the picture, and so go without a remark.
void erase_embedded(FileMetadata& metadata, bool keeps_private, Warnings& warnings) {
  if (!keeps_private) {
    std::erase_if(metadata.texts, is_private_text);
  }
  // Cameras use FlashPix's segments for a preview.
  std::erase_if(metadata.other_segments,
                [](const AppSegment& segment) { return segment.payload.starts_with("FPXR"); });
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

// `info` gives one EXIF and one XMP, and a file may have further ones that say something else.
void report_unread_segments(const JpegOutline& outline, const FileMetadata& metadata,
                            Warnings& warnings) {
  std::set<std::string_view> packets;
  bool has_other_exif = false;
  for (const auto& [code, payload] : outline.metadata) {
    const std::string_view text = code == jpeg::marker::kApp0 + 1 ? as_text(payload) : "";
    if (text.starts_with(jpeg::kXmpLabel)) {
      packets.insert(text.substr(jpeg::kXmpLabel.size()));
    } else if (const Bytes exif = without_exif_label(payload);
               text.starts_with(kExifLabel) && has_tiff_header(exif)) {
      has_other_exif = has_other_exif || !as_text(metadata.exif).starts_with(as_text(exif));
    }
  }
  if (has_other_exif) {
    warnings.add_loss("the file has several EXIF segments, of which only the first is kept");
  }
  if (packets.size() > 1) {
    warnings.add_loss("the file has several XMP segments, of which only the last is kept");
  }
  // Joining the extension changes the packet, so one that is unchanged could not be joined.
  if (!outline.find(jpeg::marker::kApp0 + 1, jpeg::kXmpExtensionLabel).empty() &&
      (packets.empty() || packets.contains(metadata.xmp))) {
    warnings.add_loss("the extended XMP is broken or belongs to no packet, and is dropped");
  }
}

void report_png_extras(const PngExtras& extras, Warnings& warnings) {
  if (extras.is_animated) {
    warnings.add_loss("the animation's frames are dropped, and only its default image is kept");
  }
  // The colours stay exact, but the indices of a mask are its labels.
  if (extras.has_palette) {
    warnings.loss = join_messages(warnings.loss, "the palette's indices become colours");
  }
  if (extras.has_gain_map) {
    warnings.add_loss("the HDR gain map is dropped");
  }
}

}  // namespace

std::string_view to_string(Keep keep) {
  constexpr std::array kNames = {"all", "all but private", "icc", "icc unless srgb", "none"};
  return kNames.at(static_cast<size_t>(keep));
}

FileMetadata read_metadata(Bytes file, const JpegOutline& outline, ImageInfo& info,
                           const Limits& limits, bool keeps_metadata, Warnings& warnings) {
  FileMetadata metadata{{std::move(info.icc), {}}, std::move(info.exif), std::move(info.xmp)};
  // Both formats demand UTF-8, but some early programs wrote UTF-16.
  if (const size_t first_zero = metadata.xmp.find('\0'); first_zero <= 1) {
    metadata.xmp =
        to_utf8(metadata.xmp, first_zero == 0 ? "UTF-16BE" : "UTF-16LE").value_or(metadata.xmp);
  }
  if (info.kind == FileKind::png) {
    const PngExtras extras = read_png_metadata(file, limits, metadata);
    report_png_extras(extras, warnings);
    report_trailer(extras.trailer, {}, metadata.xmp, keeps_metadata, warnings);
  } else {
    read_jpeg_metadata(outline, metadata);
    report_trailer(outline.trailer, outline.find(jpeg::marker::kApp0 + 2, kMpfLabel), metadata.xmp,
                   keeps_metadata, warnings);
    if (keeps_metadata) {
      report_unread_segments(outline, metadata, warnings);
    }
  }
  return metadata;
}

void revise_metadata(FileMetadata& metadata, Keep keep, const PixelChanges& changes,
                     Warnings& warnings) {
  if (!keeps_tags(keep)) {
    keep_only_colors(metadata, keep, warnings);
    return;
  }
  xmp::drop_trailer_description(metadata.xmp);
  if (changes.changes_samples || changes.changes_content) {
    metadata.sample_chunks.clear();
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

void fit_metadata(FileMetadata& metadata, const MetadataTarget& target, Warnings& warnings) {
  std::vector<u8>& icc = metadata.colors.icc;
  // JPEG's readers put up with a profile for other channels, and PNG forbids it.
  if ((target.format == Format::png || target.changes_channels) && !icc.empty() &&
      !profile_fits(icc, target.channels)) {
    if (!is_srgb({icc, {}})) {
      warnings.add("the ICC profile is for other channels, so it is dropped and not applied");
    }
    icc.clear();
  }
  if (target.format == Format::jpeg) {
    fit_for_jpeg(metadata, target.channels, target.is_lossless_jpeg, warnings);
    return;
  }
  if (!metadata.resolution) {  // Cameras state it in EXIF alone, where PNG's readers do not look.
    metadata.resolution = exif::resolution_of(metadata.exif);
  }
  drop_broken_exif(metadata, warnings);  // JPEG's readers put up with it, and PNG forbids it.
  fit_for_png(metadata, warnings);
}

void add_to_options(const FileMetadata& metadata, EncodeOptions& options) {
  options.exif.emplace_back(metadata.exif);
  options.icc.emplace_back(metadata.colors.icc);
  options.xmp.push_back(as_bytes(metadata.xmp));
}

SplicedFile::SplicedFile(Bytes encoded, Format format, const FileMetadata& metadata)
    : inserted_(format == Format::png ? png_chunks_for(metadata) : jpeg_segments_for(metadata)) {
  if (inserted_.empty() && !metadata.resolution) {  // Each part costs a system call.
    parts_ = {encoded};
  } else if (format == Format::png) {
    parts_ = splice_png(encoded, inserted_);
  } else {
    parts_ = splice_jpeg(encoded, inserted_, metadata.resolution, header_);
  }
}

}  // namespace pixrush::cli
