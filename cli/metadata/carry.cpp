#include "cli/metadata/carry.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "cli/metadata/colors.hpp"
#include "cli/metadata/embedded_pictures.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "cli/metadata/jpeg_metadata.hpp"
#include "cli/metadata/photoshop.hpp"
#include "cli/metadata/png_metadata.hpp"
#include "cli/metadata/trailer.hpp"
#include "cli/metadata/xmp_edits.hpp"
#include "cli/text.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "jpeg/format.hpp"
#include "jpeg/metadata_segments.hpp"

namespace pixrush::cli {
namespace {

void keep_only_colors(FileMetadata& metadata, Keep keep, Remarks& remarks) {
  ColorDescription colors = std::move(metadata.colors);
  if (colors.icc.empty() && colors.chunks.empty() && exif::says_adobe_rgb(metadata.exif)) {
    colors.icc = adobe_rgb_profile();
  }
  if (keep == Keep::none && !is_srgb(colors)) {
    remarks.warn_of("the colour profile is not sRGB, so the colours look different without it");
  }
  const bool keeps_colors =
      keep == Keep::icc || (keep == Keep::icc_unless_srgb && !is_srgb(colors));
  metadata = {keeps_colors ? std::move(colors) : ColorDescription()};
}

void apply_orientation(FileMetadata& metadata, int orientation) {
  constexpr int kFirstTransposing = 5;
  const bool is_transposed = orientation >= kFirstTransposing;
  exif::reset_orientation(metadata.exif, is_transposed);
  exif::drop_thumbnail(metadata.exif);
  xmp::reset_orientation(metadata.xmp);
  metadata.photoshop = photoshop::without_pictures(metadata.photoshop);
  // ImageMagick repeats EXIF's tags as text.
  std::erase_if(metadata.texts,
                [](const Text& text) { return text.keyword == "exif:Orientation"; });
  if (metadata.resolution && is_transposed) {
    std::swap(metadata.resolution->across, metadata.resolution->down);
  }
}

// What cannot be searched for pictures is dropped whole.
void erase_embedded(FileMetadata& metadata, bool keeps_private, Remarks& remarks) {
  std::set<std::string> dropped = names_of(std::exchange(metadata.other_segments, {}));
  std::vector<Chunk>& chunks = metadata.other_chunks;
  const auto unknown = std::ranges::stable_partition(chunks, is_standard_chunk);
  dropped.merge(names_of(std::vector(unknown.begin(), unknown.end())));
  chunks.erase(unknown.begin(), unknown.end());
  std::erase_if(metadata.texts, [&](const Text& text) {
    if (!keeps_private && xmp::is_private_name(text.keyword)) {
      return true;
    }
    const bool is_suspect = may_hold_picture(text.text);
    if (is_suspect) {
      dropped.insert("the text " + text.keyword);
    }
    return is_suspect;
  });
  if (!dropped.empty()) {
    remarks.warn_of("this metadata might hold the picture as it was, and is dropped: " +
                    list_of(dropped));
  }
  if (has_tiff_header(metadata.exif)) {
    exif::erase_pictures(metadata.exif, keeps_private);
  } else if (!std::exchange(metadata.exif, {}).empty()) {
    remarks.warn_of_loss("the EXIF is broken, and is dropped");
  }
  if (!metadata.xmp.empty() && !xmp::erase_pictures(metadata.xmp, keeps_private)) {
    metadata.xmp.clear();
    remarks.warn_of_loss("the XMP is broken, and is dropped");
  }
  metadata.photoshop = photoshop::without_pictures(metadata.photoshop);
}

void report_png_extras(const PngExtras& extras, Remarks& remarks) {
  if (extras.is_animated) {
    remarks.warn_of_loss("the animation's frames are dropped, and only its default image is kept");
  }
  // The colours stay exact, but the indices of a mask are its labels.
  if (extras.has_palette) {
    remarks.loss = both(remarks.loss, "the palette's indices become colours");
  }
  if (extras.has_gain_map) {
    remarks.warn_of_loss("the HDR gain map is dropped");
  }
}

}  // namespace

std::string_view to_string(Keep keep) {
  constexpr std::array kNames = {"all", "all but private", "icc", "icc unless srgb", "none"};
  return kNames.at(static_cast<size_t>(keep));
}

FileMetadata read_metadata(Bytes file, const JpegOutline& outline, ImageInfo& info,
                           const Limits& limits, bool keeps_metadata, Remarks& remarks) {
  FileMetadata metadata{{std::move(info.icc), {}}, std::move(info.exif), std::move(info.xmp)};
  // Both formats demand UTF-8, but some early programs wrote UTF-16.
  if (const size_t zero_at = metadata.xmp.find('\0'); zero_at <= 1) {
    metadata.xmp =
        to_utf8(metadata.xmp, zero_at == 0 ? "UTF-16BE" : "UTF-16LE").value_or(metadata.xmp);
  }
  if (info.kind == FileKind::png) {
    const PngExtras extras = read_png_metadata(file, limits, metadata);
    report_png_extras(extras, remarks);
    report_trailer(extras.trailer, {}, metadata.xmp, keeps_metadata, remarks);
  } else {
    read_jpeg_metadata(outline, metadata);
    report_trailer(outline.trailer, outline.find(jpeg::marker::kApp0 + 2, kMpfLabel), metadata.xmp,
                   keeps_metadata, remarks);
    // Joining the extension changes the packet, so one that is unchanged could not be joined.
    if (keeps_metadata &&
        !outline.find(jpeg::marker::kApp0 + 1, jpeg::kXmpExtensionLabel).empty() &&
        as_text(outline.find(jpeg::marker::kApp0 + 1, jpeg::kXmpLabel)) == metadata.xmp) {
      remarks.warn_of_loss("the extended XMP is broken or belongs to no packet, and is dropped");
    }
  }
  return metadata;
}

void revise_metadata(FileMetadata& metadata, Keep keep, const PixelChanges& changes,
                     Remarks& remarks) {
  if (!keeps_tags(keep)) {
    keep_only_colors(metadata, keep, remarks);
    return;
  }
  xmp::drop_trailer_description(metadata.xmp);
  if (changes.changes_samples || changes.changes_content) {
    metadata.sample_chunks.clear();
  }
  if (changes.changes_content) {
    erase_embedded(metadata, keep == Keep::all, remarks);
  }
  if (changes.applied_orientation != 1) {
    apply_orientation(metadata, changes.applied_orientation);
  }
}

void set_size(FileMetadata& metadata, int width, int height) {
  exif::set_size(metadata.exif, width, height);
  xmp::set_size(metadata.xmp, width, height);
}

void fit_metadata(FileMetadata& metadata, const MetadataTarget& target, Remarks& remarks) {
  std::vector<u8>& icc = metadata.colors.icc;
  // JPEG's readers put up with a profile for other channels, and PNG forbids it.
  if ((target.format == Format::png || target.changes_channels) && !icc.empty() &&
      !profile_fits(icc, target.channels)) {
    if (!is_srgb({icc, {}})) {
      remarks.warn_of("the ICC profile is for other channels, so it is dropped and not applied");
    }
    icc.clear();
  }
  if (target.format == Format::jpeg) {
    fit_for_jpeg(metadata, target.channels, target.is_lossless_jpeg, remarks);
    return;
  }
  if (!metadata.resolution) {  // Cameras state it in EXIF alone, where PNG's readers do not look.
    metadata.resolution = exif::resolution_of(metadata.exif);
  }
  fit_for_png(metadata, remarks);
}

void add_to_options(const FileMetadata& metadata, EncodeOptions& options) {
  options.exif.emplace_back(metadata.exif);
  options.icc.emplace_back(metadata.colors.icc);
  options.xmp.push_back(as_bytes(metadata.xmp));
}

SplicedFile::SplicedFile(Bytes encoded, Format format, const FileMetadata& metadata)
    : inserted_(format == Format::png ? png_chunks_for(metadata) : jpeg_segments_for(metadata)),
      parts_(format == Format::png ? splice_png(encoded, inserted_)
                                   : splice_jpeg(encoded, inserted_, metadata.resolution, head_)) {}

}  // namespace pixrush::cli
