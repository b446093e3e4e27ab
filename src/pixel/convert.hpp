// Converts a file's samples to the requested mode with Pillow's arithmetic, on host and device.
#pragma once

#include "core/base.hpp"
#include "pixel/placement.hpp"

namespace pixrush::pixel {

// Returns the mode that an image of 1 to 4 channels has unless another is stated.
constexpr Mode default_mode(int channels) {
  constexpr Mode kModes[] = {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::rgba};
  return kModes[channels - 1];
}

PIXRUSH_HOST_DEVICE constexpr int channels_of(Mode mode) {
  switch (mode) {
    case Mode::gray:
    case Mode::luma:
    case Mode::ycbcr:  // The buffer of a planar image has one channel.
    case Mode::nv12:
    case Mode::index:
      return 1;
    case Mode::gray_alpha:
      return 2;
    case Mode::rgba:
    case Mode::cmyk:
      return 4;
    default:
      return 3;
  }
}

PIXRUSH_HOST_DEVICE constexpr bool has_alpha(Mode mode) {
  return mode == Mode::gray_alpha || mode == Mode::rgba;
}

struct Pixel {
  u32 channel[4];
};

// ITU-R BT.601's weights in 16 bits. They sum to 65536, so 16-bit samples do not overflow.
PIXRUSH_HOST_DEVICE u32 gray_of(u32 red, u32 green, u32 blue) {
  return (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16;
}

// Returns R, G or B from its complementary ink and the black ink. An ink of `largest` is no ink.
PIXRUSH_HOST_DEVICE u32 primary_from_inks(u32 ink, u32 black, u32 largest) {
  const u32 product = (largest - ink) * black + largest / 2;
  return black - (largest == 255 ? product / 255 : product / largest);
}

PIXRUSH_HOST_DEVICE Pixel to_rgba(Pixel pixel, Mode from, u32 opaque) {
  const u32* in = pixel.channel;
  switch (from) {
    case Mode::gray:
      return {{in[0], in[0], in[0], opaque}};
    case Mode::gray_alpha:
      return {{in[0], in[0], in[0], in[1]}};
    case Mode::cmyk:
      return {{primary_from_inks(in[0], in[3], opaque), primary_from_inks(in[1], in[3], opaque),
               primary_from_inks(in[2], in[3], opaque), opaque}};
    case Mode::rgba:
      return pixel;
    default:
      return {{in[0], in[1], in[2], opaque}};
  }
}

// `from` is a mode that files have, and `to` is either that mode or one that a decode can request.
// Alpha is dropped without compositing.
PIXRUSH_HOST_DEVICE Pixel convert(Pixel pixel, Mode from, Mode to, u32 opaque) {
  if (from == to) {
    return pixel;
  }
  const Pixel rgba = to_rgba(pixel, from, opaque);
  const u32* in = rgba.channel;
  switch (to) {
    case Mode::gray:
      return {{gray_of(in[0], in[1], in[2])}};
    case Mode::bgr:
      return {{in[2], in[1], in[0]}};
    default:
      return rgba;
  }
}

// Composites one colour sample over a background of 0 to 255, and rounds to nearest.
PIXRUSH_HOST_DEVICE u32 composite_over(u32 background, u32 sample, u32 alpha, u32 opaque) {
  const u32 sum = sample * alpha + background * opaque / 255 * (opaque - alpha) + opaque / 2;
  return opaque == 255 ? sum / 255 : sum / opaque;
}

// Converts a pixel, and composites it over the background if that is set and `to` has no alpha.
PIXRUSH_HOST_DEVICE Pixel convert(Pixel pixel, Mode from, Mode to, u32 opaque,
                                  const Background& background) {
  if (!has_alpha(from) || has_alpha(to) || !background.is_set) {
    return convert(pixel, from, to, opaque);
  }
  Pixel rgba = to_rgba(pixel, from, opaque);
  for (int c = 0; c < 3; ++c) {
    rgba.channel[c] = composite_over(background.rgb[c], rgba.channel[c], rgba.channel[3], opaque);
  }
  return convert(rgba, Mode::rgb, to, opaque);
}

}  // namespace pixrush::pixel
