// The arithmetic of the adjustments, which gives Pillow's samples. The host and the device share
// this.
#pragma once

#include "core/samples.hpp"
#include "pixel/convert.hpp"
#include "pixrush/adjusting.hpp"

namespace pixrush::ops::adjust {

constexpr int kLevels = 256;
constexpr int kMaxColors = 3;

// The steps that make a pixel from that pixel alone. Those up to `equalize` depend on the image's
// histogram, and those from `saturation` on mix its channels.
enum class StepKind : u8 {
  contrast,
  autocontrast,
  equalize,
  brightness,
  posterize,
  solarize,
  invert,
  saturation,
  hue,
};

struct Step {
  StepKind kind;
  float value;  // For `hue`, this is the shift in 256ths of a turn.

  [[nodiscard]] PIXRUSH_HOST_DEVICE bool needs_histogram() const {
    return kind <= StepKind::equalize;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool mixes_channels() const {
    return kind >= StepKind::saturation;
  }
};

// Pillow's `blend`, which extrapolates from a degenerate image for factors above 1.
PIXRUSH_HOST_DEVICE u32 enhance(u32 degenerate, u32 sample, float factor, Rounding rounding) {
  const auto base = static_cast<float>(static_cast<int>(degenerate));
  const float value = base + factor * (static_cast<float>(static_cast<int>(sample)) - base) +
                      (rounding == Rounding::pillow12 ? 0 : 0.5F);
  return clamp_to(static_cast<int>(value), 255);
}

// The largest factor that enhance() takes. From here on every difference saturates.
constexpr double kMaxFactor = 1 << 16;

// ---- The steps that map each level to another

PIXRUSH_HOST_DEVICE u32 map_level(Step step, Rounding rounding, u32 level) {
  switch (step.kind) {
    case StepKind::brightness:
      return enhance(0, level, step.value, rounding);
    case StepKind::posterize:
      return level & 0xFF00 >> static_cast<int>(step.value);
    case StepKind::solarize:
      return static_cast<float>(level) < step.value ? level : 255 - level;
    default:
      return 255 - level;
  }
}

// What the steps need to know of one channel's histogram.
struct Summary {
  u64 sum;
  u32 pixels;
  u32 lowest;
  u32 highest;
};

// Replaces each count by the sum of those before it.
PIXRUSH_HOST_DEVICE Summary accumulate(u32 (&counts)[kLevels]) {
  Summary summary{};
  for (u32 level = 0; level < kLevels; ++level) {
    const u32 count = counts[level];
    counts[level] = summary.pixels;
    summary.lowest = summary.pixels == 0 ? level : summary.lowest;
    summary.highest = count > 0 ? level : summary.highest;
    summary.pixels += count;
    summary.sum += u64{count} * level;
  }
  return summary;
}

PIXRUSH_HOST_DEVICE u32 stretch_level(const Summary& summary, Rounding rounding, u32 level) {
  const auto lowest = static_cast<int>(summary.lowest);
  const int range = static_cast<int>(summary.highest) - lowest;
  if (range == 0) {
    return level;
  }
  if (rounding == Rounding::pillow12) {
    const double scale = 255.0 / range;
    return clamp_to(static_cast<int>(level * scale + -lowest * scale), 255);
  }
  return clamp_to((static_cast<int>(level) - lowest) * 255 / range, 255);
}

// `below` is what accumulate() has left of the histogram, which for `contrast` is that of the grey
// levels.
PIXRUSH_HOST_DEVICE u32 map_level(Step step, Rounding rounding, u32 level, const Summary& summary,
                                  const u32 (&below)[kLevels]) {
  if (step.kind == StepKind::contrast) {
    const auto mean = static_cast<u32>((summary.sum + summary.pixels / 2) / summary.pixels);
    return enhance(mean, level, step.value, rounding);
  }
  if (step.kind == StepKind::autocontrast) {
    return stretch_level(summary, rounding, level);
  }
  const u32 pixels_per_level = below[summary.highest] / 255;
  if (pixels_per_level == 0) {
    return level;
  }
  const u64 mapped = (u64{below[level]} + pixels_per_level / 2) / pixels_per_level;
  return mapped < 255 ? static_cast<u32>(mapped) : 255;
}

// ---- The steps that mix channels

struct Rgb {
  u32 red;
  u32 green;
  u32 blue;
};

PIXRUSH_HOST_DEVICE Rgb saturate(Rgb color, float factor, Rounding rounding) {
  const u32 gray = pixel::gray_of(color.red, color.green, color.blue);
  return {enhance(gray, color.red, factor, rounding), enhance(gray, color.green, factor, rounding),
          enhance(gray, color.blue, factor, rounding)};
}

// Returns the integer part of the exact product of 255 and a fraction.
PIXRUSH_HOST_DEVICE int level_below(float fraction) {
  const auto level = static_cast<int>(fraction * 255);
  return level - (256 * fraction - static_cast<float>(level) < fraction ? 1 : 0);
}

PIXRUSH_HOST_DEVICE float ratio_of(int part, int whole) {
  return static_cast<float>(part) / static_cast<float>(whole > 0 ? whole : 1);
}

// Goes through Pillow's 8-bit HSV. The hue and the saturation repeat the rounding of its floats,
// which decides the ties. A test compares every colour.
PIXRUSH_HOST_DEVICE Rgb shift_hue(Rgb color, int shift) {
  const auto red = static_cast<int>(color.red);
  const auto green = static_cast<int>(color.green);
  const auto blue = static_cast<int>(color.blue);
  const auto larger = [](int a, int b) { return a > b ? a : b; };
  const auto smaller = [](int a, int b) { return a < b ? a : b; };
  const int value = larger(red, larger(green, blue));
  // ptxas 13.0 loses a sign in the maximum of three negated values, so this must stay a minimum.
  const int chroma = value - smaller(red, smaller(green, blue));
  // The hue lies near the largest channel's, toward that of the next channel or of the previous.
  const bool is_red = red == value;
  const bool is_green = !is_red && green == value;
  const int next = is_green ? blue : red;
  const int previous = is_green ? red : green;
  const float centre = is_green ? 2 : 4;
  const float from_edge = ratio_of(value - (red + green + blue - 2 * value + chroma), chroma);
  const bool is_later = is_red ? green >= blue : next >= previous;
  const float sixths =
      (is_red ? 0 : centre) + (is_later ? 1.0F : -1.0F) + (is_later ? -from_edge : from_edge);
  const auto turn = static_cast<float>(sixths * (1.0 / 6) + (sixths < 0 ? 1.0 : 0.0));
  const int hue = (level_below(turn) + shift) & 255;
  const int saturation = level_below(ratio_of(chroma, value));

  // A sector of the circle has 85 half levels of hue.
  const int sector = 2 * hue / 85;
  const int into_sector = 2 * hue - 85 * sector;
  const auto dimmed = [&](int share) {
    constexpr u32 kWhole = 255 * 85;
    return (value * (kWhole - saturation * share) + kWhole / 2) / kWhole;
  };
  const u32 top = value;
  const u32 bottom = dimmed(85);
  const u32 middle = dimmed(sector % 2 == 0 ? 85 - into_sector : into_sector);
  // The masks have a bit for each sector, of which the seventh is the first again.
  const auto pick = [&](u32 top_sectors, u32 middle_sectors) {
    const u32 lower = (middle_sectors >> sector & 1) != 0 ? middle : bottom;
    return (top_sectors >> sector & 1) != 0 ? top : lower;
  };
  return {pick(0b1100001, 0b0010010), pick(0b0000110, 0b1001001), pick(0b0011000, 0b0100100)};
}

// ---- The steps that need a pixel's neighbours

// Pillow's SMOOTH filter has the weight 5 in the centre and 1 around it. No quotient is near a
// tie, so integers give the result of its floats. `window` is the plain sum of the 3 x 3 samples.
PIXRUSH_HOST_DEVICE u32 sharpen(u32 sample, u32 window, float factor, Rounding rounding) {
  return enhance((window + 4 * sample + 6) / 13, sample, factor, rounding);
}

// Pillow's GaussianBlur is this many passes of a box along each axis.
constexpr int kBoxPasses = 3;

// A box of a fractional radius, with weights of 24 fractional bits.
struct Box {
  int radius;
  u32 inner_weight;
  u32 outer_weight;  // The weight of the two samples just beyond the radius.

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 mean(u32 inner_sum, u32 outer_sum) const {
    return (inner_sum * inner_weight + outer_sum * outer_weight + (1 << 23)) >> 24;
  }
  // Returns the distance over which all passes together spread a sample.
  [[nodiscard]] PIXRUSH_HOST_DEVICE int reach() const { return kBoxPasses * (radius + 1); }
};

}  // namespace pixrush::ops::adjust
