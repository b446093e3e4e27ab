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

std::string depth_warning(int bits, const Wishes& wishes) {
  if (wishes.is_lossy() && bits > 8 && !wishes.dtype) {
    return concat("JPEG keeps the top 8 of ", bits, " bits, unless it is --lossless");
  }
  if (wishes.is_lossy() && bits < 8) {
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
bool needs_rgb(const ImageInfo& info, const Wishes& wishes) {
  return info.kind == FileKind::jpeg_lossless && info.mode == Mode::rgb &&
         wishes.format != FileFormat::npy &&
         std::ranges::count(info.sampling, info.sampling.front()) != std::ssize(info.sampling);
}

// A lossless file's components may be anything, so they are converted only if that is asked for.
bool stays_native(const ImageInfo& info, const Wishes& wishes, const Recipe& recipe) {
  const bool keeps_components =
      info.kind == FileKind::jpeg_lossless && wishes.mode == Mode::native &&
      recipe.written == info.mode && wishes.colorspace == ColorSpace::automatic &&
      !needs_rgb(info, wishes) && (info.bits <= 8 || recipe.dtype == DType::uint16);
  return keeps_components || recipe.written == Mode::cmyk || recipe.written == Mode::gray_alpha;
}

// A lossless file that becomes lossy is remarked on, unless the user has evidently chosen that: by
// naming a quality, or JPEG for a PNG. In place it always is.
bool loses_exactness_unasked(FileKind kind, const Wishes& wishes, bool is_in_place) {
  const bool is_exact = kind == FileKind::jpeg_lossless || kind == FileKind::png;
  return is_exact && wishes.is_lossy() &&
         (is_in_place || (kind == FileKind::jpeg_lossless && !wishes.names_quality));
}

Recipe recipe_for_pixels(const ImageInfo& info, const Wishes& wishes) {
  const FileFormat format = wishes.format;
  Recipe recipe;
  recipe.written = wishes.mode == Mode::native ? info.mode : wishes.mode;
  if (recipe.written == Mode::cmyk &&
      (format == FileFormat::png || (wishes.is_lossy() && info.bits > 8))) {
    recipe.written = Mode::rgb;
    recipe.remarks.warn_of_loss(
        concat(wishes.is_lossy() ? "baseline JPEG has no deep" : "PNG has no",
               " CMYK, so the picture is converted to RGB"));
  }
  // The two components of a lossless file are no grey and alpha, and may stay as they are.
  const bool keeps_two = wishes.jpeg.lossless && info.kind == FileKind::jpeg_lossless &&
                         recipe.written == Mode::gray_alpha;
  if (format == FileFormat::jpeg && has_alpha(recipe.written) && !keeps_two) {
    const auto [red, green, blue] = wishes.background;
    recipe.written = recipe.written == Mode::gray_alpha && red == green && green == blue
                         ? Mode::gray
                         : Mode::rgb;
    recipe.remarks.warn_of_loss("JPEG has no alpha, so the picture is laid on the background");
  }
  recipe.remarks.warn_of_loss(depth_warning(info.bits, wishes));
  recipe.dtype = info.bits > 8 && wishes.keeps_depth() ? DType::uint16 : DType::uint8;
  recipe.depth = recipe.dtype == DType::uint16 ? info.bits : std::min(info.bits, 8);
  if (format == FileFormat::png && recipe.depth % 8 != 0) {
    recipe.bits = recipe.depth;
  }
  if (recipe.depth < info.bits) {
    recipe.written = mode_with_fewer_bits(recipe.written, format);
  }
  recipe.flatten =
      has_alpha(info.mode) && !has_alpha(recipe.written) && !pixel::shows_planes(recipe.written);
  if (needs_rgb(info, wishes) && wishes.mode == Mode::native && !wishes.is_lossy()) {
    recipe.remarks.warn_of_loss(
        "the exact samples are lost, since subsampled components become RGB");
  }
  recipe.is_spoilt_by_warning = wishes.partial || info.kind == FileKind::jpeg_lossless;
  if (!stays_native(info, wishes, recipe)) {
    recipe.decoded = recipe.written;
  }
  return recipe;
}

bool is_edited(const ImageInfo& info, const Wishes& wishes) {
  const bool stays_transposed = wishes.no_orient && transposes(info.orientation);
  return stays_transposed ? wishes.edits.change(info.height, info.width)
                          : wishes.edits.change(info.width, info.height);
}

void carry_metadata(const ImageInfo& info, const Wishes& wishes, Keep keep, bool counts_as_edited,
                    Recipe& recipe) {
  const bool stays_gray = info.mode == Mode::gray && recipe.written == Mode::ycbcr;
  const bool is_recolored = colors_of(info.mode) != colors_of(recipe.written) && !stays_gray;
  const PixelChanges changes{
      .applied_orientation = wishes.no_orient ? 1 : info.orientation,
      .changes_samples = recipe.written != info.mode || recipe.depth != info.bits,
      .changes_content = is_recolored || recipe.flatten || counts_as_edited};
  if (wishes.no_orient && info.orientation != 1 && !keeps_tags(keep)) {
    recipe.remarks.warn_of("the orientation is neither applied nor kept");
  }
  revise_metadata(recipe.metadata, keep, changes, recipe.remarks);
  if (changes.applied_orientation != 1) {
    set_size(recipe.metadata, info.width, info.height);
  }
  fit_metadata(recipe.metadata,
               {.format = wishes.codec(),
                .is_lossless_jpeg = wishes.jpeg.lossless,
                .channels = stays_gray ? 1 : colors_of(recipe.written),
                .changes_channels = is_recolored},
               recipe.remarks);
}

}  // namespace

Wishes wishes_for(FileKind kind, Wishes wishes) {
  if (wishes.format != FileFormat::same) {
    return wishes;
  }
  wishes.format = file_format_of(kind);
  if (kind == FileKind::png) {
    wishes.jpeg = {};
    return wishes;
  }
  wishes.effort.reset();
  if (kind == FileKind::jpeg_lossless && !wishes.jpeg.lossless) {
    wishes.jpeg = {.lossless = true};
  }
  if (wishes.is_lossy() && wishes.dtype == DType::uint16) {
    wishes.dtype.reset();
  }
  return wishes;
}

bool has_nothing_to_change(const ImageInfo& info, const Wishes& wishes) {
  return wishes.edits.any() && !is_edited(info, wishes) && !wishes.names_encoding && !wishes.keep &&
         !wishes.effort && !wishes.dtype && wishes.mode == Mode::native &&
         wishes.colorspace == ColorSpace::automatic && wishes.format == file_format_of(info.kind);
}

Recipe choose_recipe(Bytes file, const JpegOutline& outline, ImageInfo info, const Wishes& wishes,
                     bool is_in_place) {
  Recipe recipe = recipe_for_pixels(info, wishes);
  if (loses_exactness_unasked(info.kind, wishes, is_in_place)) {
    recipe.remarks.warn_of_loss(
        "the exact samples are lost, since the input is lossless and the output is lossy unless it "
        "is --lossless");
  }
  // An edited copy is mostly made to be passed on, even if the picture was small enough already.
  // The file in place stays its owner's.
  const bool is_edited_copy = wishes.edits.any() && !is_in_place;
  const Keep keep = wishes.keep.value_or(is_edited_copy ? Keep::all_but_private : Keep::all);
  const bool is_array = wishes.format == FileFormat::npy;
  FileMetadata metadata = read_metadata(file, outline, info, wishes.limits,
                                        keeps_tags(keep) && !is_array, recipe.remarks);
  if (!is_array) {
    recipe.metadata = std::move(metadata);
    carry_metadata(info, wishes, keep, is_edited_copy || is_edited(info, wishes), recipe);
  }
  return recipe;
}

}  // namespace pixrush::cli
