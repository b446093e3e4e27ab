// Checks of settings and samples, which throw `invalid_argument`.
#pragma once

#include <bit>
#include <string_view>
#include <vector>

#include "core/base.hpp"
#include "core/fail.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

inline void check_range(const char* name, int value, int minimum, int maximum) {
  if (value < minimum || value > maximum) {
    fail(ErrorKind::invalid_argument, name, " is ", value, ", and not from ", minimum, " to ",
         maximum);
  }
}

// NaN is outside every range.
inline void check_number(const char* name, double value, double minimum, double maximum) {
  if (const bool is_in_range = value >= minimum && value <= maximum; !is_in_range) {
    fail(ErrorKind::invalid_argument, name, " is ", value, ", and not from ", minimum, " to ",
         maximum);
  }
}

inline void check_crop(const Crop& box, int width, int height) {
  if (box.left < 0 || box.top < 0 || box.right > width || box.bottom > height ||
      box.left >= box.right || box.top >= box.bottom) {
    fail(ErrorKind::invalid_argument, "the crop (", box.left, ", ", box.top, ", ", box.right, ", ",
         box.bottom, ") is empty or not inside the image's ", width, " x ", height, " pixels");
  }
}

// Checks that a setting has one value for all images, or one value for each image.
inline void check_one_or_each(std::string_view what, size_t count, size_t images) {
  if (count != 1 && count != images) {
    fail(ErrorKind::invalid_argument, "there are ", count, " ", what, " for ", images,
         " images; give one, or one for each");
  }
}

inline void check_none_one_or_each(std::string_view what, size_t count, size_t images) {
  if (count != 0) {
    check_one_or_each(what, count, images);
  }
}

template <class T>
const T& entry_for_image(const std::vector<T>& one_or_each, size_t index) {
  return one_or_each[one_or_each.size() == 1 ? 0 : index];
}

// `expected` is the mode that the caller declared for an output. `native` accepts any mode.
inline void check_output_mode(size_t index, Mode expected, Mode actual) {
  const auto plain = [](Mode mode) {
    return mode == Mode::luma || mode == Mode::index ? Mode::gray : mode;
  };
  if (expected != Mode::native && plain(expected) != plain(actual)) {
    fail(ErrorKind::invalid_argument, "output ", index, " is of mode ", to_string(expected),
         ", and its image of mode ", to_string(actual));
  }
}

// Checks that operators and encoders can take an image that a decode in mode `native` gave.
inline void check_is_picture(const Image& image) {
  if (image.mode() == Mode::bands) {
    fail(ErrorKind::invalid_argument, "the image has ", image.channels(),
         " bands; take up to four of them as an array, or decode it in another mode");
  }
  if (image.dtype() > DType::float32) {
    fail(ErrorKind::invalid_argument, "the image is of ", to_string(image.dtype()),
         ", which no operator or encoder takes");
  }
}

// `used_bits` is the bitwise OR of all of an image's samples.
inline void check_samples(u32 used_bits, int precision) {
  if (used_bits >> precision != 0) {
    fail(ErrorKind::invalid_argument, "the samples need ", std::bit_width(used_bits),
         " bits, and the file is to have ", precision);
  }
}

}  // namespace pixrush
