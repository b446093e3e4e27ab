#include "cli/convert/image_plan.hpp"

#include <algorithm>

#include "cli/common/channels.hpp"
#include "cli/convert/sample_plan.hpp"
#include "cli/metadata/colors.hpp"
#include "cli/metadata/exif_edits.hpp"
#include "core/checks.hpp"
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

std::string unscaled_warning(int bits) {
  return concat("the samples of ", bits, " bits are stored unscaled in ", round_up(bits, 8),
                ", so the picture looks dark");
}

std::string depth_warning(int bits, const OutputSettings& settings) {
  if (!settings.holds_depth() && bits > 8 && !settings.dtype) {
    return concat(settings.title(), " keeps the top 8 of ", bits, " bits", settings.depth_advice());
  }
  if (!settings.holds_depth() && bits < 8) {
    return unscaled_warning(bits);
  }
  return {};
}

// A format that holds CMYK converts it only if it is deep and the output is lossy.
std::string cmyk_warning(std::string_view title, bool holds_cmyk) {
  return (holds_cmyk ? concat("baseline ", title, " has no deep") : concat(title, " has no")) +
         " CMYK, so the picture is converted to RGB";
}

// Only mode `native` gives grey with alpha or CMYK, and that mode never changes a sample.
Mode mode_for_changed_samples(Mode mode, bool holds_alpha) {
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
  const bool keeps_components = has_raw_components(info.kind) &&
                                settings.decode.mode == Mode::native && plan.written == info.mode &&
                                settings.decode.colorspace == ColorSpace::automatic &&
                                !plan.to_srgb && !needs_rgb(info, settings) &&
                                (info.bits <= 8 || plan.dtype == DType::uint16);
  return keeps_components || plan.written == Mode::cmyk || plan.written == Mode::gray_alpha;
}

// Making a lossless file lossy gets a warning, unless the user has evidently chosen that by giving
// a quality or another format. A conversion in place always gets the warning.
bool warns_of_lossy_output(InputKind input, const OutputSettings& settings, bool is_in_place) {
  return input.is_lossless && settings.is_lossy &&
         (is_in_place || (formats::codec_of(input.kind).format == settings.format.codec &&
                          !settings.has_given_quality));
}

// Indices and label numbers are never scaled, so they fill their type.
ImagePlan plan_indices(const InputImage& input, const OutputSettings& settings) {
  const bool is_wide = input.samples ? input.samples->bits > 8 : input.info.bits > 8;
  if (is_wide && !settings.keeps_depth()) {
    fail(ErrorKind::invalid_argument, "the indices have more than the output's 8 bits");
  }
  ImagePlan plan;
  plan.decoded = Mode::index;
  plan.written = Mode::gray;
  plan.dtype = is_wide ? DType::uint16 : DType::uint8;
  plan.depth = is_wide ? 16 : 8;
  return plan;
}

// Replaces CMYK and alpha where the output is not to have them.
void fit_channels(const InputImage& input, const OutputSettings& settings, ImagePlan& plan) {
  const ImageInfo& info = input.info;
  const FormatHandler* handler = settings.handler();
  const bool holds_cmyk = handler == nullptr || handler->holds_cmyk;
  if (plan.written == Mode::cmyk && settings.decode.to_srgb) {
    plan.written = Mode::rgb;
  } else if (plan.written == Mode::cmyk && (!holds_cmyk || (settings.is_lossy && info.bits > 8))) {
    plan.written = Mode::rgb;
    plan.warnings.add_loss(cmyk_warning(settings.title(), holds_cmyk));
  } else if (plan.written == Mode::cmyk && input.samples) {
    plan.warnings.add_loss("CMYK with such samples is converted to RGB");
  }
  // Two raw components are not grey and alpha, and may stay as they are.
  const bool keeps_two =
      !settings.is_lossy && has_raw_components(info.kind) && plan.written == Mode::gray_alpha;
  if (!settings.holds_alpha() && has_alpha(plan.written) && !keeps_two) {
    const auto [red, green, blue] = settings.background;
    plan.written =
        plan.written == Mode::gray_alpha && red == green && green == blue ? Mode::gray : Mode::rgb;
    plan.warnings.add_loss(
        concat(settings.title(), " has no alpha, so the picture is laid on the background"));
  }
}

ImagePlan plan_pixels(const InputImage& input, const OutputSettings& settings) {
  if (settings.decode.mode == Mode::index) {
    return plan_indices(input, settings);
  }
  const ImageInfo& info = input.info;
  const FormatHandler* handler = settings.handler();
  ImagePlan plan;
  plan.written = settings.decode.mode == Mode::native ? info.mode : settings.decode.mode;
  if (const std::optional<DType> dtype =
          input.samples ? plan_samples(*input.samples, settings, plan.warnings) : std::nullopt) {
    plan.dtype = *dtype;
    plan.depth = input.samples->bits;
    plan.keeps_samples = true;
    return plan;
  }
  fit_channels(input, settings, plan);
  plan.warnings.add_loss(depth_warning(info.bits, settings));
  plan.dtype = info.bits > 8 && settings.keeps_depth() ? DType::uint16 : DType::uint8;
  plan.depth = plan.dtype == DType::uint16 ? info.bits : std::min(info.bits, 8);
  if (handler != nullptr && !handler->records_depth && plan.depth % 8 != 0) {
    plan.warnings.add(unscaled_warning(plan.depth));
  }
  if (plan.depth < info.bits || input.samples) {
    plan.written = mode_for_changed_samples(plan.written, settings.holds_alpha());
  }
  // The profile is applied on request, and whenever CMYK is not kept.
  if (settings.decode.to_srgb || (info.mode == Mode::cmyk && plan.written != Mode::cmyk)) {
    plan.to_srgb = is_converted_to_srgb(info.icc, color_channels_of(info.mode));
  }
  if (plan.to_srgb) {
    plan.written = mode_for_changed_samples(plan.written, settings.holds_alpha());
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

// Returns the size that is decoded. That of `info` is after orientation.
Size decoded_size(const ImageInfo& info, const DecodeOptions& decode) {
  if (!decode.crop.empty()) {
    const Crop& crop = decode.crop.front();
    return {crop.right - crop.left, crop.bottom - crop.top};
  }
  const bool stays_transposed = !decode.orient && transposes(info.orientation);
  return stays_transposed ? Size{info.height, info.width} : Size{info.width, info.height};
}

bool is_edited(const ImageInfo& info, const OutputSettings& settings) {
  const auto [width, height] = decoded_size(info, settings.decode);
  return settings.edits.change(width, height) || !settings.decode.crop.empty();
}

bool chooses_image(const DecodeOptions& decode) {
  return !decode.frame.empty() || !decode.level.empty();
}

// Whoever names a frame or a level knows that the others are left out.
void warn_of_other_images(const ImageInfo& info, const DecodeOptions& decode, Warnings& warnings) {
  const auto report = [&](const char* unit, size_t count, bool is_chosen) {
    if (count > 1 && is_chosen) {
      warnings.add_silent_loss(concat("the file has other ", unit, "s"));
    } else if (count > 1) {
      warnings.add_loss(concat("only the first of ", count, " ", unit, "s is kept, unless --", unit,
                               " names another"));
    }
  };
  report("frame", info.frames, !decode.frame.empty());
  report("level", info.levels.size(), !decode.level.empty() || !decode.crop.empty());
}

// --to-srgb applies only an ICC profile, and a file can state its colours in other ways.
void warn_of_unconverted_colors(const FileMetadata& metadata, Mode mode, Warnings& warnings) {
  if (mode == Mode::cmyk || !is_srgb(metadata.colors) ||
      (metadata.colors.icc.empty() && exif::specifies_adobe_rgb(metadata.exif))) {
    warnings.add(
        "the colours are not converted to sRGB, since the file has no ICC profile that can be "
        "applied");
  }
}

void plan_metadata(const ImageInfo& info, const OutputSettings& settings, Format format, Keep keep,
                   bool counts_as_edited, ImagePlan& plan) {
  const bool stays_gray = info.mode == Mode::gray && plan.written == Mode::ycbcr;
  const bool is_recolored =
      color_channels_of(info.mode) != color_channels_of(plan.written) && !stays_gray;
  const PixelChanges changes{
      .applied_orientation = settings.decode.orient ? info.orientation : 1,
      .changes_samples = plan.written != info.mode || plan.depth != info.bits,
      .converts_to_srgb = plan.to_srgb,
      .changes_content = is_recolored || plan.flatten || counts_as_edited};
  if (!settings.decode.orient && info.orientation != 1 && !keeps_tags(keep)) {
    plan.warnings.add("the orientation is neither applied nor kept");
  }
  revise_metadata(plan.metadata, keep, changes, plan.warnings);
  if (changes.applied_orientation != 1 || chooses_image(settings.decode) ||
      !settings.decode.crop.empty()) {
    set_size(plan.metadata, plan.size.width, plan.size.height);
  }
  fit_metadata(plan.metadata,
               {.format = format,
                .is_lossy = settings.is_lossy,
                .channels = stays_gray ? 1 : color_channels_of(plan.written),
                .changes_channels = is_recolored},
               plan.warnings);
}

}  // namespace

InputKind kind_of_input(FileKind kind, const Container& container) {
  return {kind, container.is_lossless().value_or(!formats::kind_of(kind).has_quality)};
}

OutputSettings settings_for_kind(InputKind input, OutputSettings settings) {
  if (settings.format != kSameFormat) {
    return settings;
  }
  settings.select_format({formats::codec_of(input.kind).format}, input);
  if (!settings.holds_depth() && settings.dtype == DType::uint16) {
    settings.dtype.reset();
  }
  return settings;
}

bool has_nothing_to_change(const ImageInfo& info, const OutputSettings& settings) {
  const Format format = formats::codec_of(info.kind).format;
  const bool has_encode_flag =
      std::ranges::any_of(settings.given_flags, [&](std::string_view flag) {
        return handler_of(kCameraFormat).has_flag(flag) ||
               (settings.format.codec && settings.handler()->has_flag(flag));
      });
  const DecodeOptions& decode = settings.decode;
  return settings.edits.any() && !is_edited(info, settings) && !has_encode_flag && !settings.keep &&
         !settings.dtype && decode.mode == Mode::native && !decode.to_srgb &&
         !chooses_image(decode) && decode.colorspace == ColorSpace::automatic &&
         settings.format.codec == format;
}

ImagePlan plan_image(const Container& container, InputImage input, const OutputSettings& settings,
                     bool is_in_place) {
  ImageInfo& info = input.info;
  const DecodeOptions& decode = settings.decode;
  if (!decode.crop.empty()) {
    const auto [width, height] = decoded_size(info, {.orient = decode.orient});
    check_crop(decode.crop.front(), width, height);
  }
  ImagePlan plan = plan_pixels(input, settings);
  plan.size = decoded_size(info, decode);
  warn_of_other_images(info, decode, plan.warnings);
  if (warns_of_lossy_output(kind_of_input(info.kind, container), settings, is_in_place)) {
    plan.warnings.add_loss(
        "the exact samples are lost, since the input is lossless and the output is lossy unless it "
        "is --lossless");
  }
  // An edited copy is usually made to be shared, even if the picture already fitted. A file that is
  // converted in place stays with its owner.
  const bool is_edited_copy = (settings.edits.any() || !decode.crop.empty()) && !is_in_place;
  const Keep keep = settings.keep.value_or(is_edited_copy ? Keep::all_but_private : Keep::all);
  const std::optional<Format> format = settings.format.codec;
  FileMetadata metadata =
      read_metadata(container, info, settings.limits, keeps_tags(keep) && format, plan.warnings);
  if (decode.to_srgb && !plan.to_srgb) {
    warn_of_unconverted_colors(metadata, info.mode, plan.warnings);
  }
  if (format) {
    const bool is_later_frame = !decode.frame.empty() && decode.frame.front() > 0;
    plan.metadata = std::move(metadata);
    plan_metadata(info, settings, *format, keep,
                  is_edited_copy || is_later_frame || is_edited(info, settings), plan);
  }
  return plan;
}

}  // namespace pixrush::cli
