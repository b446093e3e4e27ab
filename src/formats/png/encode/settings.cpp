#include "formats/png/encode/settings.hpp"

#include <algorithm>
#include <array>

#include "codec/encode_options.hpp"
#include "core/checks.hpp"

namespace pixrush::png {

Settings::Settings(const EncodeOptions& options)
    : effort(options.effort.value_or(Effort::fast)), bits(options.bits) {
  codec::check_settings(options, "PNG", {"bits", "effort"});
  check_range("bits", bits.value_or(1), 1, 16);
}

void check_encodable(const Image& image, const Settings& settings) {
  using enum Mode;
  if (std::ranges::count(std::array{gray, luma, gray_alpha, rgb, bgr, rgba}, image.mode()) == 0) {
    fail(ErrorKind::unsupported, "PNG cannot hold mode ", to_string(image.mode()));
  }
  const DType dtype = image.dtype();
  if (dtype > DType::uint16) {
    fail(ErrorKind::unsupported, "PNG holds uint8 or uint16, and the image is of ",
         to_string(dtype));
  }
  if (settings.precision(dtype) > Settings::depth(dtype)) {
    fail(ErrorKind::invalid_argument, "bits is ", settings.precision(dtype),
         ", and the image is of ", to_string(dtype));
  }
}

}  // namespace pixrush::png
