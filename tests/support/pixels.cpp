#include "support/pixels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"

namespace pixrush::test {
namespace {

template <class Source>
Pixels remapped(const Pixels& from, int width, int height, const Source& source) {
  Pixels to{width, height, from.channels, {}};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const u16* pixel = &from.samples.at(source(x, y));
      to.samples.insert(to.samples.end(), pixel, pixel + from.channels);
    }
  }
  return to;
}

Pixels mirrored(const Pixels& from) {
  return remapped(from, from.width, from.height,
                  [&](int x, int y) { return from.index(from.width - 1 - x, y); });
}

Pixels rotated_clockwise(const Pixels& from) {
  return remapped(from, from.height, from.width,
                  [&](int x, int y) { return from.index(y, from.height - 1 - x); });
}

std::array<int, 3> rgb_of(const u16* in, int channels, int max_value) {
  if (channels == 1) {
    return {in[0], in[0], in[0]};
  }
  std::array<int, 3> rgb = {in[0], in[1], in[2]};
  for (int& value : rgb) {
    value =
        channels == 4 ? in[3] - std::lround(1.0 * (max_value - value) * in[3] / max_value) : value;
  }
  return rgb;
}

}  // namespace

Pixels pixels_of(const Image& image) {
  const Image host = image.copy(Device::cpu());
  Pixels pixels{image.view().width, image.view().height, image.channels(), {}};
  const size_t count = pixels.index(0, pixels.height);
  if (image.dtype() == DType::uint8) {
    pixels.samples.assign(static_cast<u8*>(host.data()), static_cast<u8*>(host.data()) + count);
  } else {
    pixels.samples.assign(static_cast<u16*>(host.data()), static_cast<u16*>(host.data()) + count);
  }
  return pixels;
}

// EXIF defines an orientation as an optional mirroring, followed by clockwise quarter turns.
Pixels oriented(const Pixels& stored, int orientation) {
  constexpr std::array kTurns = {0, 0, 2, 2, 3, 1, 1, 3};
  const bool mirror = orientation == 2 || orientation == 4 || orientation == 5 || orientation == 7;
  Pixels pixels = mirror ? mirrored(stored) : stored;
  for (int turn = 0; turn < kTurns.at(orientation - 1); ++turn) {
    pixels = rotated_clockwise(pixels);
  }
  return pixels;
}

Pixels cropped(const Pixels& whole, const Crop& crop) {
  return remapped(whole, crop.right - crop.left, crop.bottom - crop.top,
                  [&](int x, int y) { return whole.index(crop.left + x, crop.top + y); });
}

Pixels converted(const Pixels& native, Mode mode, int bits) {
  const int max_value = (1 << bits) - 1;
  if (mode == Mode::native) {
    return native;
  }
  Pixels to{native.width, native.height, 0, {}};
  for (size_t at = 0; at < native.samples.size(); at += native.channels) {
    const auto [red, green, blue] = rgb_of(&native.samples[at], native.channels, max_value);
    if (mode == Mode::gray) {
      to.samples.push_back((19595U * red + 38470U * green + 7471U * blue + 32768) >> 16);
      continue;
    }
    to.samples.push_back(mode == Mode::bgr ? blue : red);
    to.samples.push_back(green);
    to.samples.push_back(mode == Mode::bgr ? red : blue);
    if (mode == Mode::rgba) {
      to.samples.push_back(max_value);
    }
  }
  to.channels = static_cast<int>(to.samples.size() * native.channels / native.samples.size());
  return to;
}

testing::AssertionResult same(const Pixels& actual, const Pixels& expected) {
  const auto shape = [](const Pixels& pixels) {
    return concat(pixels.width, " x ", pixels.height, " x ", pixels.channels);
  };
  if (shape(actual) != shape(expected)) {
    return testing::AssertionFailure()
           << "the shape is " << shape(actual) << ", not " << shape(expected);
  }
  if (actual.samples == expected.samples) {
    return testing::AssertionSuccess();
  }
  const auto [found, wanted] = std::ranges::mismatch(actual.samples, expected.samples);
  const auto at = found - actual.samples.begin();
  return testing::AssertionFailure()
         << "channel " << at % actual.channels << " at (" << at / actual.channels % actual.width
         << ", " << at / actual.channels / actual.width << ") of " << shape(actual) << " is "
         << *found << ", not " << *wanted;
}

testing::AssertionResult has_pixels(const Batch& batch, size_t index, const Pixels& expected) {
  if (!batch.ok(index)) {
    return testing::AssertionFailure() << batch.error(index).what();
  }
  return same(pixels_of(batch[index]), expected);
}

testing::AssertionResult failed_with(const Batch& batch, size_t index, ErrorKind kind,
                                     std::string_view cause) {
  if (batch.ok(index)) {
    return testing::AssertionFailure() << "it decoded";
  }
  const Error& error = batch.error(index);
  const bool as_expected =
      error.kind() == kind && error.cause().find(cause) != std::string_view::npos;
  return testing::AssertionResult(as_expected) << error.what();
}

std::vector<Source> sources_of(std::span<const File> files) {
  std::vector<Source> sources;
  for (const File& file : files) {
    sources.push_back(Source::memory(file));
  }
  return sources;
}

Batch decode_one(Context& context, const File& file, const DecodeOptions& options) {
  return context.decode(sources_of({&file, 1}), options);
}

std::string thrown_by(const std::function<void()>& call) {
  const std::optional<Error> error = failure_of(call);
  return error ? error->what() : "";
}

}  // namespace pixrush::test
