#include "cli/convert/image_plan.hpp"

#include <algorithm>

#include "cli/common/channels.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "pixel/target.hpp"

namespace pixrush::cli {
namespace {

FileFormat file_format_of(FileKind kind) {
  return kind == FileKind::png ? FileFormat::png : FileFormat::jpeg;
}

std::string depth_warning(int bits, const OutputSettings& settings) {
  if (settings.is_lossy() && bits > 8 && !settings.dtype) {
    return concat("JPEG keeps the top 8 of ", bits, " bits, unless it is --lossless");
  }
  if (settings.is_lossy() && bits < 8) {
    return concat("the samples of ", bits,
                  " bits are stored unscaled in 8, so the picture looks dark");
  }
  return {};
}

// Only mode native gives grey with alpha and CMYK, and it never drops bits.
Mode mode_with_fewer_bits(Mode mode, FileFormat format) {
  if (mode == Mode::gray_alpha && format != FileFormat::jpeg) {
    return Mode::rgba;
  }
  return mode == Mode::gray_alpha || mode == Mode::cmyk ? Mode::rgb : mode;
}

// Only YCbCr is subsampled, and a picture's viewers would take its components for RGB.
bool needs_rgb(const ImageInfo& info, const OutputSettings& settings) {
  return info.kind == FileKind::jpeg_lossless && info.mode == Mode::rgb &&
         settings.format != FileFormat::npy &&
         std::ranges::count(info.sampling, info.sampling.front()) != std::ssize(info.sampling);
}

// A lossless file's components may be anything, so they are converted only if that is asked for.
bool stays_native(const ImageInfo& info, const OutputSettings& settings, const ImagePlan& plan) {
  const bool keeps_components =
      info.kind == FileKind::jpeg_lossless && settings.mode == Mode::native &&
      plan.written == info.mode && settings.colorspace == ColorSpace::automatic &&
      !needs_rgb(info, settings) && (info.bits <= 8 || plan.dtype == DType::uint16);
  return keeps_components || plan.written == Mode::cmyk || plan.written == Mode::gray_alpha;
}

// A lossless file that becomes lossy is remarked on, unless the user has evidently chosen that: by
// naming a quality, or JPEG for a PNG. In place it always is.
bool warns_of_lossy_output(FileKind kind, const OutputSettings& settings, bool is_in_place) {
  const bool is_exact = kind == FileKind::jpeg_lossless || kind == FileKind::png;
  return is_exact && settings.is_lossy() &&
         (is_in_place || (kind == FileKind::jpeg_lossless && !settings.names_quality));
}

ImagePlan plan_pixels(const ImageInfo& info, const OutputSettings& settings) {
  const FileFormat format = settings.format;
  ImagePlan plan;
  plan.written = settings.mode == Mode::native ? info.mode : settings.mode;
  if (plan.written == Mode::cmyk &&
      (format == FileFormat::png || (settings.is_lossy() && info.bits > 8))) {
    plan.written = Mode::rgb;
    plan.warnings.add_loss(concat(settings.is_lossy() ? "baseline JPEG has no deep" : "PNG has no",
                                  " CMYK, so the picture is converted to RGB"));
  }
  // The two components of a lossless file are no grey and alpha, and may stay as they are.
  const bool keeps_two = settings.jpeg.lossless && info.kind == FileKind::jpeg_lossless &&
                         plan.written == Mode::gray_alpha;
  if (format == FileFormat::jpeg && has_alpha(plan.written) && !keeps_two) {
    const auto [red, green, blue] = settings.background;
    plan.written =
        plan.written == Mode::gray_alpha && red == green && green == blue ? Mode::gray : Mode::rgb;
    plan.warnings.add_loss("JPEG has no alpha, so the picture is laid on the background");
  }
  plan.warnings.add_loss(depth_warning(info.bits, settings));
  plan.dtype = info.bits > 8 && settings.keeps_depth() ? DType::uint16 : DType::uint8;
  plan.depth = plan.dtype == DType::uint16 ? info.bits : std::min(info.bits, 8);
  if (format == FileFormat::png && plan.depth % 8 != 0) {
    plan.bits = plan.depth;
  }
  if (plan.depth < info.bits) {
    plan.written = mode_with_fewer_bits(plan.written, format);
  }
  plan.flatten =
      has_alpha(info.mode) && !has_alpha(plan.written) && !pixel::shows_planes(plan.written);
  if (needs_rgb(info, settings) && settings.mode == Mode::native && !settings.is_lossy()) {
    plan.warnings.add_loss("the exact samples are lost, since subsampled components become RGB");
  }
  plan.warning_means_loss = settings.partial || info.kind == FileKind::jpeg_lossless;
  if (!stays_native(info, settings, plan)) {
    plan.decoded = plan.written;
  }
  return plan;
}

bool is_edited(const ImageInfo& info, const OutputSettings& settings) {
  const bool stays_transposed = settings.no_orient && transposes(info.orientation);
  return stays_transposed ? settings.edits.change(info.height, info.width)
                          : settings.edits.change(info.width, info.height);
}

void plan_metadata(const ImageInfo& info, const OutputSettings& settings, Keep keep,
                   bool counts_as_edited, ImagePlan& plan) {
  const bool stays_gray = info.mode == Mode::gray && plan.written == Mode::ycbcr;
  const bool is_recolored =
      color_channels_of(info.mode) != color_channels_of(plan.written) && !stays_gray;
  const PixelChanges changes{
      .applied_orientation = settings.no_orient ? 1 : info.orientation,
      .changes_samples = plan.written != info.mode || plan.depth != info.bits,
      .changes_content = is_recolored || plan.flatten || counts_as_edited};
  if (settings.no_orient && info.orientation != 1 && !keeps_tags(keep)) {
    plan.warnings.add("the orientation is neither applied nor kept");
  }
  revise_metadata(plan.metadata, keep, changes, plan.warnings);
  if (changes.applied_orientation != 1) {
    set_size(plan.metadata, info.width, info.height);
  }
  fit_metadata(plan.metadata,
               {.format = settings.codec(),
                .is_lossless_jpeg = settings.jpeg.lossless,
                .channels = stays_gray ? 1 : color_channels_of(plan.written),
                .changes_channels = is_recolored},
               plan.warnings);
}

}  // namespace

OutputSettings settings_for_kind(FileKind kind, OutputSettings settings) {
  if (settings.format != FileFormat::same) {
    return settings;
  }
  settings.format = file_format_of(kind);
  if (kind == FileKind::png) {
    settings.jpeg = {};
    return settings;
  }
  settings.effort.reset();
  if (kind == FileKind::jpeg_lossless && !settings.jpeg.lossless) {
    settings.jpeg = {.lossless = true};
  }
  if (settings.is_lossy() && settings.dtype == DType::uint16) {
    settings.dtype.reset();
  }
  return settings;
}

bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings) {
  return settings.edits.any() && !is_edited(info, settings) && !settings.names_encoding &&
         !settings.keep && !settings.effort && !settings.dtype && settings.mode == Mode::native &&
         settings.colorspace == ColorSpace::automatic &&
         settings.format == file_format_of(info.kind);
}

ImagePlan plan_image(Bytes file, const JpegOutline& outline, ImageInfo info,
                     const OutputSettings& settings, bool is_in_place) {
  ImagePlan plan = plan_pixels(info, settings);
  if (warns_of_lossy_output(info.kind, settings, is_in_place)) {
    plan.warnings.add_loss(
        "the exact samples are lost, since the input is lossless and the output is lossy unless it "
        "is --lossless");
  }
  // An edited copy is mostly made to be passed on, even if the picture was small enough already.
  // The file in place stays its owner's.
  const bool is_edited_copy = settings.edits.any() && !is_in_place;
  const Keep keep = settings.keep.value_or(is_edited_copy ? Keep::all_but_private : Keep::all);
  const bool is_array = settings.format == FileFormat::npy;
  FileMetadata metadata = read_metadata(file, outline, info, settings.limits,
                                        keeps_tags(keep) && !is_array, plan.warnings);
  if (!is_array) {
    plan.metadata = std::move(metadata);
    plan_metadata(info, settings, keep, is_edited_copy || is_edited(info, settings), plan);
  }
  return plan;
}

}  // namespace pixrush::cli
