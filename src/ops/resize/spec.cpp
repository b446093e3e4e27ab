#include "ops/resize/spec.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "ops/fill.hpp"
#include "ops/samples.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops::resize {
namespace {

// One thread sums an output pixel's weights, which takes the GPU up to a second at this factor.
constexpr double kMaxDownscale = 1 << 17;

// Along one axis, the source interval [first, end) becomes `length` pixels. They start at `offset`
// on a canvas, which may crop them.
struct Mapping {
  int size;
  double first;
  double end;
  double length;
  double offset = 0;

  static Mapping whole(int size, double length) { return {size, 0, 1.0 * size, length}; }
  [[nodiscard]] bool is_copy() const { return first == 0 && end == size && length == size; }
};

// Rounds as Python's round() does.
double round_to_even(double value) { return std::nearbyint(value); }

Axis axis_for(const Mapping& mapping, int canvas, Resampling filter) {
  // Pillow holds its box in floats.
  const auto start = static_cast<float>(std::max(mapping.first, 0.0));
  const double extent = static_cast<float>(mapping.end) - start;
  const double scale = mapping.is_copy() ? 1 : extent / mapping.length;
  if (scale > kMaxDownscale && filter != Resampling::nearest) {
    fail(ErrorKind::too_large, "cannot shrink ", mapping.size, " pixels to ", mapping.length,
         ", which is more than ", kMaxDownscale, " times");
  }
  const bool only_crops = scale == 1 && start == std::floor(start);
  Axis axis{.start = start,
            .scale = scale,
            .filter_scale = std::max(scale, 1.0),
            .skipped = std::max(-mapping.offset, 0.0),
            .size = mapping.size,
            .count = static_cast<int>(std::min<double>(mapping.length, canvas)),
            .origin = 0,
            .filter = only_crops ? Resampling::nearest : filter};
  axis.origin = axis.taps(0).first;
  return axis;
}

using pixel::has_alpha;

bool is_vertical_first(const Mapping& x, const Mapping& y, const ResizeOptions& options) {
  const double removed_rows = y.size - y.length;
  if (removed_rows <= 0 || options.filter == Resampling::nearest) {
    return removed_rows > 0;  // With `nearest`, the order affects only the speed.
  }
  return options.order == PassOrder::pillow12 ? y.size > 100.0 * x.size
                                              : removed_rows > 2 * (x.size - x.length);
}

ResizeSpec make_spec(const Image::Facts& image, const Mapping& x, const Mapping& y, Size canvas,
                     const ResizeOptions& options) {
  const Resampling filter = options.filter;
  const bool interpolates = filter != Resampling::nearest;
  ResizeSpec spec{
      .horizontal = axis_for(x, canvas.width, filter),
      .vertical = axis_for(y, canvas.height, filter),
      .vertical_first = is_vertical_first(x, y, options),
      .premultiplies = has_alpha(image.mode) && interpolates && !(x.is_copy() && y.is_copy()),
      .canvas = canvas,
      .left = static_cast<int>(std::max(x.offset, 0.0)),
      .top = static_cast<int>(std::max(y.offset, 0.0)),
      .channels = image.view.channels,
      .dtype = image.view.dtype,
      .bits = image.bits};
  if (spec.pads()) {
    const std::array bits = fill_bits(options.fill, image);
    const size_t sample_bytes = size_of(spec.dtype);
    for (int c = 0; c < spec.channels; ++c) {
      std::memcpy(&spec.fill.at(c * sample_bytes), &bits.at(c), sample_bytes);
    }
  }
  return spec;
}

// Returns the size that ImageOps.contain gives, but no side is 0.
Size contained_size(const ImageView& image, Size box, bool enlarge) {
  if (!enlarge && image.width <= box.width && image.height <= box.height) {
    return {image.width, image.height};
  }
  const auto scaled = [](double side, double other, int target) {
    return std::max(static_cast<int>(round_to_even(side / other * target)), 1);
  };
  const double ratio = 1.0 * image.width / image.height;
  const double box_ratio = 1.0 * box.width / box.height;
  return {ratio < box_ratio ? scaled(image.width, image.height, box.height) : box.width,
          ratio > box_ratio ? scaled(image.height, image.width, box.width) : box.height};
}

// Crops the source to the output's aspect ratio, as ImageOps.fit does.
void crop_to_ratio(Mapping& x, Mapping& y) {
  const auto crop = [](Mapping& mapping, double extent) {
    mapping.first = (mapping.size - extent) * 0.5;
    mapping.end = mapping.first + extent;
  };
  const double ratio = 1.0 * x.size / y.size;
  const double box_ratio = x.length / y.length;
  if (ratio > box_ratio) {
    crop(x, box_ratio * y.size);
  } else if (ratio < box_ratio) {
    crop(y, x.size / box_ratio);
  }
}

// Returns the offset at which a centre crop, which also pads, puts the first pixel.
double center_crop_offset(double length, int canvas, Centering centering) {
  if (centering == Centering::floor) {
    return -std::floor((length - canvas) / 2);
  }
  return length < canvas ? std::floor((canvas - length) / 2)
                         : -round_to_even((length - canvas) / 2);
}

}  // namespace

float ResizeSpec::max_value() const { return max_mixed_value(dtype, bits); }

ImageView cropped(ImageView image, const Crop& box) {
  image.data =
      static_cast<u8*>(image.data) + box.top * image.pitch_bytes + box.left * image.pixel_bytes();
  image.width = box.right - box.left;
  image.height = box.bottom - box.top;
  return image;
}

void check(const ResizeOptions& options) {
  check_range("the width", options.width, 1, std::numeric_limits<int>::max());
  check_range("the height", options.height, 1, std::numeric_limits<int>::max());
  check_range("the fit", static_cast<int>(options.fit), 0, static_cast<int>(Fit::pad));
  check_range("the filter", static_cast<int>(options.filter), 0,
              static_cast<int>(Resampling::lanczos));
  check_range("the order", static_cast<int>(options.order), 0,
              static_cast<int>(PassOrder::pillow13));
}

ResizeOptions resize_options_of(const LoadOptions& options) {
  return {options.width, options.height, options.fit,  options.filter,
          true,          options.fill,   options.order};
}

ResizeSpec spec_for(const Image::Facts& image, const ResizeOptions& options) {
  const Size box{options.width, options.height};
  const bool fits_within = options.fit == Fit::contain || options.fit == Fit::pad;
  const Size resized = fits_within ? contained_size(image.view, box, options.enlarge) : box;
  Mapping x = Mapping::whole(image.view.width, resized.width);
  Mapping y = Mapping::whole(image.view.height, resized.height);
  if (options.fit == Fit::cover) {
    crop_to_ratio(x, y);
  } else if (options.fit == Fit::pad) {
    check_fill(options.fill, image);
    x.offset = round_to_even((box.width - resized.width) * 0.5);
    y.offset = round_to_even((box.height - resized.height) * 0.5);
  }
  return make_spec(image, x, y, options.fit == Fit::contain ? resized : box, options);
}

ResizeSpec spec_for(const Image::Facts& image, const LoadOptions& options) {
  ResizeOptions resize_options = resize_options_of(options);
  if (is_floating(options.dtype)) {  // The fill is from 0 to 255 whatever the file's depth.
    for (double& value : resize_options.fill) {
      value = value * full_sample(image.view.dtype, image.bits) / 255;
    }
  }
  if (options.fit != Fit::cover) {
    return spec_for(image, resize_options);
  }
  const std::int64_t width = image.view.width;
  const std::int64_t height = image.view.height;
  const Size minimum{options.shorter_side.value_or(options.width),
                     options.shorter_side.value_or(options.height)};
  // The longer side is rounded down, as in torchvision's Resize.
  const bool is_wider = width * minimum.height > height * minimum.width;
  const std::int64_t new_width = is_wider ? minimum.height * width / height : minimum.width;
  const std::int64_t new_height = is_wider ? minimum.height : minimum.width * height / width;
  Mapping x = Mapping::whole(image.view.width, static_cast<double>(new_width));
  Mapping y = Mapping::whole(image.view.height, static_cast<double>(new_height));
  x.offset = center_crop_offset(x.length, options.width, options.centering);
  y.offset = center_crop_offset(y.length, options.height, options.centering);
  return make_spec(image, x, y, {options.width, options.height}, resize_options);
}

}  // namespace pixrush::ops::resize
