// Checks a parsed header against the options of a decode, and settles its colour space.
#include <utility>

#include "core/fail.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {
namespace {

void override_color_space(Header& header, pixrush::ColorSpace given) {
  constexpr std::array kSpaces = {std::pair(ColorSpace::gray, 1), std::pair(ColorSpace::ycbcr, 3),
                                  std::pair(ColorSpace::rgb, 3), std::pair(ColorSpace::cmyk, 4),
                                  std::pair(ColorSpace::ycck, 4)};
  const auto [space, components] = kSpaces.at(static_cast<size_t>(given) - 1);
  if (components != header.component_count) {
    fail(ErrorKind::invalid_argument, "colorspace ", to_string(given), " does not fit the file's ",
         header.component_count, " components");
  }
  header.is_color_space_overridden = std::exchange(header.color_space, space) != space;
}

// The sampling factors of a single component have no effect, but libjpeg-turbo lets them move the
// restarts. In that case nothing tells whether the encoder did the same.
void check_single_component(const Header& header) {
  const u32 interval = header.scans.empty() ? 0 : header.scans[0].restart_interval;
  if (header.component_count == 1 &&
      interval % (header.stored.width * header.max_sampling.down) != 0) {
    fail(ErrorKind::unsupported,
         "the file is lossless JPEG with one component, whose sampling "
         "factors do not divide its restart interval");
  }
}

// Writers put a JFIF segment before lossless RGB as well as before YCbCr, and nothing else in the
// headers differs. RGB is the usual content, but a mode that exposes planes asks for YCbCr.
void resolve_lossless_jfif(Header& header, Mode mode) {
  if (header.is_ycbcr_by_jfif_alone && !header.is_subsampled() && mode != Mode::native &&
      !pixel::shows_planes(mode)) {
    header.color_space = ColorSpace::rgb;
    header.warning =
        "the lossless file has a JFIF segment, and is taken for RGB; if it holds YCbCr, give "
        "colorspace ycbcr";
  }
}

// Raw photographs declare colour spaces that they do not have, so a mere guess is not converted.
// Subsampled components confirm that a file is YCbCr.
void check_lossless_guess(Header& header, Mode mode) {
  const ColorSpace space = header.color_space;
  if (mode == Mode::native) {
    if (space == ColorSpace::ycbcr || space == ColorSpace::ycck) {
      header.warning = "the file says that its components are YCbCr, and they are not converted";
    }
    return;
  }
  const bool is_certain = space == ColorSpace::gray || space == ColorSpace::rgb ||
                          (space == ColorSpace::cmyk && header.stored.bits == 8) ||
                          (space == ColorSpace::ycbcr && header.is_subsampled());
  if (!is_certain && !pixel::shows_planes(mode)) {
    fail(ErrorKind::unsupported,
         "the file is lossless JPEG that is not grey, RGB or 8-bit CMYK; mode native gives its "
         "components, and colorspace says what they are");
  }
}

void check_lossy(const Header& header) {
  if (header.stored.bits != 8 && header.kind == FileKind::jpeg_arithmetic) {
    fail(ErrorKind::unsupported, "the file is ", header.stored.bits,
         "-bit JPEG with arithmetic coding");
  }
  if (header.color_space == ColorSpace::unknown) {
    fail(ErrorKind::unsupported, "the frame has ", header.component_count, " components");
  }
}

void check_sampling(const Header& header) {
  const Sampling max_factors = header.max_sampling;
  for (const FrameComponent& component : header.active_components()) {
    const Sampling sampling = component.sampling;
    if (max_factors.across % sampling.across != 0 || max_factors.down % sampling.down != 0) {
      fail(ErrorKind::unsupported, "the sampling factors ", sampling.across, " x ", sampling.down,
           " do not divide ", max_factors.across, " x ", max_factors.down);
    }
  }
}

}  // namespace

void prepare_decode(Header& header, const DecodeOptions& options) {
  const bool is_given =
      options.colorspace != pixrush::ColorSpace::automatic && header.component_count > 1;
  if (is_given) {
    override_color_space(header, options.colorspace);
  }
  if (header.kind != FileKind::jpeg_lossless) {
    check_lossy(header);
  } else {
    check_single_component(header);
    if (!is_given) {
      resolve_lossless_jfif(header, options.mode);
      check_lossless_guess(header, options.mode);
    }
    header.color_space = options.mode == Mode::native ? ColorSpace::unknown : header.color_space;
  }
  check_sampling(header);
  if (pixel::shows_planes(options.mode) &&
      (header.color_space == ColorSpace::gray || header.color_space == ColorSpace::ycbcr)) {
    header.stored.plane_count = header.component_count;
    for (int c = 0; c < header.component_count; ++c) {
      header.stored.plane_scales.at(c) = header.scale_of(c);
    }
  }
}

}  // namespace pixrush::jpeg
