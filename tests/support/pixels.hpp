// Pixels on the host, and simple reference versions of the decoder's pixel transforms.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::test {

using File = std::vector<u8>;

inline constexpr std::array kEngines = {Engine::cpu, Engine::cuda};

struct Pixels {
  int width = 0;
  int height = 0;
  int channels = 0;
  std::vector<u16> samples;

  [[nodiscard]] size_t index(int x, int y) const {
    return (static_cast<size_t>(y) * width + x) * channels;
  }
};

// Copies the pixels of an image on any device.
Pixels pixels_of(const Image& image);

Pixels oriented(const Pixels& stored, int orientation);
Pixels cropped(const Pixels& whole, const Crop& crop);
// Converts a JPEG's grey, RGB or CMYK samples to the mode.
Pixels converted(const Pixels& native, Mode mode, int bits = 8);

// Compares two images. A failure gives the first sample that differs.
testing::AssertionResult same(const Pixels& actual, const Pixels& expected);
// Compares an entry's pixels. If the entry has no image, the failure gives its error.
testing::AssertionResult has_pixels(const Batch& batch, size_t index, const Pixels& expected);
testing::AssertionResult failed_with(const Batch& batch, size_t index, ErrorKind kind,
                                     std::string_view cause = {});

std::vector<Source> sources_of(std::span<const File> files);
Batch decode_one(Context& context, const File& file, const DecodeOptions& options = {});

// Returns the error that the call throws, as "kind: cause", or an empty string.
std::string thrown_by(const std::function<void()>& call);

}  // namespace pixrush::test
