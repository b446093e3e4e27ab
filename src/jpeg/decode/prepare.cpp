#include "jpeg/decode/prepare.hpp"

#include <utility>

#include "core/fail.hpp"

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
  header.is_overridden = std::exchange(header.color_space, space) != space;
}

void check_lossless_sampling(const Header& header) {
  // A lone component's factors mean nothing, but libjpeg-turbo lets them move its restarts.
  const bool restarts = !header.scans.empty() && header.scans[0].restart_interval > 0;
  if (header.largest_sampling != Sampling{} && (header.component_count > 1 || restarts)) {
    fail(ErrorKind::unsupported, "the file is lossless JPEG with sampling factors other than 1");
  }
}

// Raw photographs claim colour spaces that they do not have, so a guess converts nothing.
void check_lossless_guess(Header& header, Mode mode) {
  const ColorSpace space = header.color_space;
  if (mode == Mode::native) {
    if (space == ColorSpace::ycbcr || space == ColorSpace::ycck) {
      header.warning = "the file says that its components are YCbCr, and they are not converted";
    }
  } else if (!pixel::shows_planes(mode) && space != ColorSpace::gray && space != ColorSpace::rgb &&
             (space != ColorSpace::cmyk || header.stored.bits != 8)) {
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
  const Sampling largest = header.largest_sampling;
  for (const FrameComponent& component : header.parts()) {
    const Sampling own = component.sampling;
    if (largest.across % own.across != 0 || largest.down % own.down != 0) {
      fail(ErrorKind::unsupported, "the sampling factors ", own.across, " x ", own.down,
           " do not divide ", largest.across, " x ", largest.down);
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
    check_lossless_sampling(header);
    if (!is_given) {
      check_lossless_guess(header, options.mode);
    }
    header.color_space = options.mode == Mode::native ? ColorSpace::unknown : header.color_space;
  }
  if (pixel::shows_planes(options.mode) &&
      (header.color_space == ColorSpace::gray || header.color_space == ColorSpace::ycbcr)) {
    header.stored.plane_count = header.component_count;
    for (int c = 0; c < header.component_count; ++c) {
      header.stored.plane_scales.at(c) = header.scale_of(c);
    }
  }
}

}  // namespace pixrush::jpeg
