#include "cli/convert/image_plan.hpp"

#include <algorithm>

#include "cli/common/channels.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "formats/registry.hpp"
#include "pixel/target.hpp"

namespace pixrush::cli {
namespace {

bool has_raw_components(FileKind kind) {
  const FormatHandler* handler = find_handler(formats::codec_of(kind).format);
  return handler != nullptr && handler->raw_kind == kind;
}

std::string depth_warning(int bits, const OutputSettings& settings) {
  if (settings.is_lossy && bits > 8 && !settings.dtype) {
    return concat(settings.title(), " keeps the top 8 of ", bits, " bits, unless it is --lossless");
  }
  if (settings.is_lossy && bits < 8) {
    return concat("the samples of ", bits,
                  " bits are stored unscaled in 8, so the picture looks dark");
  }
  return {};
}

// A format that holds CMYK converts it only if it is deep and the output is lossy.
std::string cmyk_warning(std::string_view title, bool holds_cmyk) {
  return (holds_cmyk ? concat("baseline ", title, " has no deep") : concat(title, " has no")) +
         " CMYK, so the picture is converted to RGB";
}

// Only mode `native` gives grey with alpha or CMYK, and that mode never drops bits.
Mode mode_with_fewer_bits(Mode mode, bool holds_alpha) {
  if (mode == Mode::gray_alpha && holds_alpha) {
    return Mode::rgba;
  }
  return mode == Mode::gray_alpha || mode == Mode::cmyk ? Mode::rgb : mode;
}

// Subsampled raw components must be YCbCr, which a viewer of the output would take for RGB.
bool needs_rgb(const ImageInfo& info, const OutputSettings& settings) {
  return has_raw_components(info.kind) && info.mode == Mode::rgb && settings.format != kNpyFormat &&
         std::ranges::count(info.sampling, info.sampling.front()) != std::ssize(info.sampling);
}

// Raw components may mean anything, so they are converted only on request.
bool stays_native(const ImageInfo& info, const OutputSettings& settings, const ImagePlan& plan) {
  const bool keeps_components =
      has_raw_components(info.kind) && settings.decode.mode == Mode::native &&
      plan.written == info.mode && settings.decode.colorspace == ColorSpace::automatic &&
      !needs_rgb(info, settings) && (info.bits <= 8 || plan.dtype == DType::uint16);
  return keeps_components || plan.written == Mode::cmyk || plan.written == Mode::gray_alpha;
}

// Making a lossless file lossy gets a warning, unless the user has evidently chosen that by giving
// a quality or another format. A conversion in place always gets the warning.
bool warns_of_lossy_output(FileKind kind, const OutputSettings& settings, bool is_in_place) {
  return !formats::kind_of(kind).has_quality && settings.is_lossy &&
         (is_in_place ||
          (formats::codec_of(kind).format == settings.format.codec && !settings.has_given_quality));
}

ImagePlan plan_pixels(const ImageInfo& info, const OutputSettings& settings) {
  // An array, which has no handler, holds every mode.
  const FormatHandler* handler = settings.handler();
  const bool holds_alpha = handler == nullptr || handler->holds_alpha;
  const bool holds_cmyk = handler == nullptr || handler->holds_cmyk;
  ImagePlan plan;
  plan.written = settings.decode.mode == Mode::native ? info.mode : settings.decode.mode;
  if (plan.written == Mode::cmyk && (!holds_cmyk || (settings.is_lossy && info.bits > 8))) {
    plan.written = Mode::rgb;
    plan.warnings.add_loss(cmyk_warning(settings.title(), holds_cmyk));
  }
  // Two raw components are not grey and alpha, and may stay as they are.
  const bool keeps_two =
      !settings.is_lossy && has_raw_components(info.kind) && plan.written == Mode::gray_alpha;
  if (!holds_alpha && has_alpha(plan.written) && !keeps_two) {
    const auto [red, green, blue] = settings.background;
    plan.written =
        plan.written == Mode::gray_alpha && red == green && green == blue ? Mode::gray : Mode::rgb;
    plan.warnings.add_loss(
        concat(settings.title(), " has no alpha, so the picture is laid on the background"));
  }
  plan.warnings.add_loss(depth_warning(info.bits, settings));
  plan.dtype = info.bits > 8 && settings.keeps_depth() ? DType::uint16 : DType::uint8;
  plan.depth = plan.dtype == DType::uint16 ? info.bits : std::min(info.bits, 8);
  if (plan.depth < info.bits) {
    plan.written = mode_with_fewer_bits(plan.written, holds_alpha);
  }
  plan.flatten =
      has_alpha(info.mode) && !has_alpha(plan.written) && !pixel::shows_planes(plan.written);
  if (needs_rgb(info, settings) && settings.decode.mode == Mode::native && !settings.is_lossy) {
    plan.warnings.add_loss("the exact samples are lost, since subsampled components become RGB");
  }
  plan.warning_means_loss = settings.decode.partial || has_raw_components(info.kind);
  if (!stays_native(info, settings, plan)) {
    plan.decoded = plan.written;
  }
  return plan;
}

bool is_edited(const ImageInfo& info, const OutputSettings& settings) {
  const bool stays_transposed = !settings.decode.orient && transposes(info.orientation);
  return stays_transposed ? settings.edits.change(info.height, info.width)
                          : settings.edits.change(info.width, info.height);
}

void plan_metadata(const ImageInfo& info, const OutputSettings& settings, Format format, Keep keep,
                   bool counts_as_edited, ImagePlan& plan) {
  const bool stays_gray = info.mode == Mode::gray && plan.written == Mode::ycbcr;
  const bool is_recolored =
      color_channels_of(info.mode) != color_channels_of(plan.written) && !stays_gray;
  const PixelChanges changes{
      .applied_orientation = settings.decode.orient ? info.orientation : 1,
      .changes_samples = plan.written != info.mode || plan.depth != info.bits,
      .changes_content = is_recolored || plan.flatten || counts_as_edited};
  if (!settings.decode.orient && info.orientation != 1 && !keeps_tags(keep)) {
    plan.warnings.add("the orientation is neither applied nor kept");
  }
  revise_metadata(plan.metadata, keep, changes, plan.warnings);
  if (changes.applied_orientation != 1) {
    set_size(plan.metadata, info.width, info.height);
  }
  fit_metadata(plan.metadata,
               {.format = format,
                .is_lossy = settings.is_lossy,
                .channels = stays_gray ? 1 : color_channels_of(plan.written),
                .changes_channels = is_recolored},
               plan.warnings);
}

}  // namespace

OutputSettings settings_for_kind(FileKind kind, OutputSettings settings) {
  if (settings.format != kSameFormat) {
    return settings;
  }
  settings.select_format({formats::codec_of(kind).format}, kind);
  if (settings.is_lossy && settings.dtype == DType::uint16) {
    settings.dtype.reset();
  }
  return settings;
}

bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings) {
  const Format format = formats::codec_of(info.kind).format;
  const bool has_encode_flag =
      settings.given_flags.contains(format) || settings.given_flags.contains(kCameraFormat);
  return settings.edits.any() && !is_edited(info, settings) && !has_encode_flag && !settings.keep &&
         !settings.dtype && settings.decode.mode == Mode::native &&
         settings.decode.colorspace == ColorSpace::automatic && settings.format.codec == format;
}

ImagePlan plan_image(const Container& container, ImageInfo info, const OutputSettings& settings,
                     bool is_in_place) {
  ImagePlan plan = plan_pixels(info, settings);
  if (warns_of_lossy_output(info.kind, settings, is_in_place)) {
    plan.warnings.add_loss(
        "the exact samples are lost, since the input is lossless and the output is lossy unless it "
        "is --lossless");
  }
  // An edited copy is usually made to be shared, even if the picture already fitted. A file that is
  // converted in place stays with its owner.
  const bool is_edited_copy = settings.edits.any() && !is_in_place;
  const Keep keep = settings.keep.value_or(is_edited_copy ? Keep::all_but_private : Keep::all);
  const std::optional<Format> format = settings.format.codec;
  FileMetadata metadata =
      read_metadata(container, info, settings.limits, keeps_tags(keep) && format, plan.warnings);
  if (format) {
    plan.metadata = std::move(metadata);
    plan_metadata(info, settings, *format, keep, is_edited_copy || is_edited(info, settings), plan);
  }
  return plan;
}

}  // namespace pixrush::cli
