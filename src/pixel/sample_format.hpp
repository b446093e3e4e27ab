// What a file's samples mean, and the picture that they show, for the host and the device.
#pragma once

#include "pixel/convert.hpp"

namespace pixrush::pixel {

enum class Number : u8 { unsigned_integer, signed_integer, floating };

struct SampleFormat {
  // What the first channels hold: `gray`, `gray_alpha`, `rgb`, `rgba` or `cmyk`. In `cmyk` the
  // largest value is no ink.
  Mode mode = Mode::rgb;
  int bits = 8;  // An integer has up to 32 bits, and a float 16, 32 or 64.
  Number number = Number::unsigned_integer;
  int extra_channels = 0;  // The channels that follow, which the picture leaves out.
  u32 max_value = 0;       // The largest unsigned sample, if that is less than the bits allow.
  bool is_white_zero = false;
  bool is_premultiplied = false;  // Whether the colours have been multiplied by alpha.

  [[nodiscard]] PIXRUSH_HOST_DEVICE int channels() const {
    return channels_of(mode) + extra_channels;
  }

  // Whether the samples are unsigned, and use the whole range of 8 to 16 bits.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool has_plain_range() const {
    return number == Number::unsigned_integer && bits >= 8 && bits <= 16 &&
           (max_value == 0 || max_value == (1U << bits) - 1);
  }
  // Whether the samples are the picture as they stand.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_picture() const {
    return has_plain_range() && extra_channels == 0 && !is_white_zero && !is_premultiplied;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int picture_bits() const {
    if (bits <= 8) {
      return 8;
    }
    return has_plain_range() || (number == Number::signed_integer && bits < 16) ? bits : 16;
  }

  // Returns the type that holds every sample exactly.
  [[nodiscard]] DType dtype() const {
    if (number == Number::floating) {
      return bits > 32 ? DType::float64 : DType::float32;
    }
    if (number == Number::signed_integer) {
      return bits > 16 ? DType::int32 : DType::int16;
    }
    if (bits > 16) {
      return bits > 31 ? DType::int64 : DType::int32;
    }
    return bits > 8 ? DType::uint16 : DType::uint8;
  }
};

// Returns the picture's pixel, from samples that have been brought to the range from 0 to `opaque`.
// Colours are divided by alpha as in Pillow.
PIXRUSH_HOST_DEVICE Pixel picture_of(Pixel pixel, const SampleFormat& format, u32 opaque) {
  if (format.is_premultiplied) {
    const bool is_gray = format.mode == Mode::gray_alpha;
    const u32 alpha = is_gray ? pixel.channel[1] : pixel.channel[3];
    for (int c = 0; c < 3; ++c) {
      if (alpha != 0 && (c == 0 || !is_gray)) {
        const u32 straight = pixel.channel[c] * opaque / alpha;
        pixel.channel[c] = straight < opaque ? straight : opaque;
      }
    }
  }
  pixel.channel[0] = format.is_white_zero ? opaque - pixel.channel[0] : pixel.channel[0];
  return pixel;
}

}  // namespace pixrush::pixel
