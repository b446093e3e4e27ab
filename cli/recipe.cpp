#include "cli/recipe.hpp"

#include <algorithm>
#include <array>

#include "cli/alpha.hpp"
#include "core/exif.hpp"
#include "core/fail.hpp"
#include "jpeg/encode/settings.hpp"
#include "jpeg/metadata_segments.hpp"
#include "pixel/target.hpp"

namespace pixrush::cli {
namespace {

// By the colour space in its header (ICC.1, 7.2.6).
bool profile_fits(Bytes icc, Mode mode) {
  constexpr size_t kSpaceAt = 16;
  constexpr std::array kSpaces = {"GRAY", "", "RGB ", "CMYK"};
  return icc.size() > kSpaceAt &&
         as_text(icc.subspan(kSpaceAt)).starts_with(kSpaces.at(colors_of(mode) - 1));
}

void keep_metadata(ImageInfo& info, const Wishes& wishes, Recipe& recipe) {
  const bool is_turned = info.orientation != 1 && !wishes.no_orient;
  const bool stays_gray = info.mode == Mode::gray && recipe.written == Mode::ycbcr;
  const bool is_recolored = colors_of(info.mode) != colors_of(recipe.written) && !stays_gray;
  const bool is_jpeg = wishes.format == FileFormat::jpeg;
  if (wishes.no_orient && find_orientation(info.exif, "") != info.orientation) {
    recipe.warning = both(recipe.warning, "the orientation is in XMP, which is not kept");
  }
  if (is_turned) {
    reset_orientation(info.exif);
    set_size(info.exif, info.width, info.height);
  }
  if (is_turned || is_recolored || recipe.flatten || wishes.edits.any() ||
      (is_jpeg && info.exif.size() > jpeg::kMaxExifBytes)) {
    drop_thumbnail(info.exif);
  }
  const auto keep = [&](const char* name, std::vector<u8>& bytes, size_t most_bytes) {
    if (is_jpeg && bytes.size() > most_bytes) {
      recipe.warning = both(recipe.warning, concat("JPEG has no room for the ", bytes.size(),
                                                   " bytes of ", name, ", which is dropped"));
      bytes.clear();
    }
    return std::move(bytes);
  };
  // JPEG's readers put up with broken and mismatched metadata, and PNG forbids both.
  if (!is_jpeg && !info.exif.empty() && !has_tiff_header(info.exif)) {
    recipe.warning = both(recipe.warning, "the EXIF is broken, and is dropped");
    info.exif.clear();
  }
  recipe.exif = keep("EXIF", info.exif, jpeg::kMaxExifBytes);
  if ((is_jpeg && !is_recolored) || profile_fits(info.icc, recipe.written)) {
    recipe.icc = keep("the ICC profile", info.icc, jpeg::kMaxIccBytes);
  }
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

// A lossless file's components may be anything, so they are converted only if that is asked for.
bool stays_native(const ImageInfo& info, const Wishes& wishes, const Recipe& recipe) {
  const bool keeps_components = info.kind == FileKind::jpeg_lossless &&
                                wishes.mode == Mode::native && recipe.written == info.mode &&
                                wishes.colorspace == ColorSpace::automatic &&
                                (info.bits <= 8 || recipe.dtype == DType::uint16);
  return keeps_components || recipe.written == Mode::cmyk || recipe.written == Mode::gray_alpha;
}

}  // namespace

std::string_view to_string(FileFormat format) {
  constexpr std::array kNames = {"jpeg", "png", "npy"};
  return kNames.at(static_cast<size_t>(format));
}

std::string_view extension_of(FileFormat format) {
  return format == FileFormat::jpeg ? "jpg" : to_string(format);
}

std::string both(const std::string& first, const std::string& second) {
  return first + (first.empty() || second.empty() ? "" : "; ") + second;
}

Recipe choose_recipe(ImageInfo info, const Wishes& wishes) {
  const FileFormat format = wishes.format;
  Recipe recipe;
  recipe.written = wishes.mode == Mode::native ? info.mode : wishes.mode;
  if (recipe.written == Mode::cmyk &&
      (format == FileFormat::png || (wishes.is_lossy() && info.bits > 8))) {
    recipe.written = Mode::rgb;
    recipe.warning = concat(wishes.is_lossy() ? "baseline JPEG has no deep" : "PNG has no",
                            " CMYK, so the picture is converted to RGB");
  }
  // The two components of a lossless file are no grey and alpha, and may stay as they are.
  const bool keeps_two = wishes.jpeg.lossless && info.kind == FileKind::jpeg_lossless &&
                         recipe.written == Mode::gray_alpha;
  if (format == FileFormat::jpeg && has_alpha(recipe.written) && !keeps_two) {
    const auto [red, green, blue] = wishes.background;
    recipe.written = recipe.written == Mode::gray_alpha && red == green && green == blue
                         ? Mode::gray
                         : Mode::rgb;
    recipe.warning = "JPEG has no alpha, so the picture is laid on the background";
  }
  recipe.warning = both(recipe.warning, depth_warning(info.bits, wishes));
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
  if (!stays_native(info, wishes, recipe)) {
    recipe.decoded = recipe.written;
  }
  if (!wishes.strip && format != FileFormat::npy) {
    keep_metadata(info, wishes, recipe);
  }
  return recipe;
}

EncodeOptions encode_options(const Wishes& wishes, Mode written, std::optional<int> bits) {
  EncodeOptions options = wishes.format == FileFormat::jpeg
                              ? wishes.jpeg
                              : EncodeOptions{.bits = bits, .effort = wishes.effort};
  if (colors_of(written) != 3) {
    options.subsampling.reset();  // It is meant for chroma, and would blur inks.
  }
  return options;
}

}  // namespace pixrush::cli
