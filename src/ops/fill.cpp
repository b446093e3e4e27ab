#include "ops/fill.hpp"

#include "core/fail.hpp"
#include "ops/samples.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops {
namespace {

using pixel::has_alpha;

double max_value_of(const Image::Facts& image) { return full_sample(image.view.dtype, image.bits); }

double fill_sample(const std::vector<double>& fill, const Image::Facts& image, int channel) {
  if (fill.empty()) {
    return image.mode == Mode::ycbcr && channel > 0 ? (max_value_of(image) + 1) / 2 : 0;
  }
  if (channel < std::ssize(fill)) {
    return fill[channel];
  }
  return has_alpha(image.mode) && channel == image.view.channels - 1 ? max_value_of(image)
                                                                     : fill[0];
}

}  // namespace

void check_fill(const std::vector<double>& fill, const Image::Facts& image) {
  const size_t channels = image.view.channels;
  const size_t colors = has_alpha(image.mode) ? channels - 1 : channels;
  if (fill.size() > 1 && fill.size() != channels && fill.size() != colors) {
    fail(ErrorKind::invalid_argument, "the fill has ", fill.size(),
         " values, which do not suit mode ", to_string(image.mode));
  }
  const double minimum = image.view.dtype == DType::int16 ? kMinSample<i16> : 0;
  for (const double value : fill) {
    const bool is_in_range = value >= minimum && value <= max_value_of(image);  // A NaN is not.
    if (!is_floating(image.view.dtype) && !is_in_range) {
      fail(ErrorKind::invalid_argument, "the fill is ", value, ", and not from ", minimum, " to ",
           max_value_of(image));
    }
  }
}

std::array<u32, 4> fill_bits(const std::vector<double>& fill, const Image::Facts& image) {
  std::array<u32, 4> bits{};
  for (int c = 0; c < image.view.channels; ++c) {
    bits.at(c) = bits_of_float(static_cast<float>(fill_sample(fill, image, c)), image.view.dtype);
  }
  return bits;
}

}  // namespace pixrush::ops
