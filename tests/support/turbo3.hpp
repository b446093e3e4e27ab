// libjpeg-turbo 3, the reference for lossless and 12-bit JPEG, beside the system's own version.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/jpeg/libjpeg.hpp"
#include "support/pixels.hpp"

namespace pixrush::test::turbo3 {

// Never give its structs to the functions that the program is linked with.
void set_quality(jpeg_compress_struct& library, int quality, bool force_baseline = true);
void set_colorspace(jpeg_compress_struct& library, J_COLOR_SPACE space);
void simple_progression(jpeg_compress_struct& library);

struct Lossless {
  int predictor = 1;
  int point_transform = 0;
};

struct Writing {
  int bits = 8;  // 8 or 12, and for lossless files from 2 to 16.
  std::optional<Lossless> lossless{};
  // By default grey, unknown, RGB and CMYK for one to four channels.
  std::optional<J_COLOR_SPACE> input_space{};
  std::function<void(jpeg_compress_struct&)> before_start{};  // After the library's defaults.
};

// Throws `malformed` with the library's message if it refuses.
File write(const Pixels& pixels, const Writing& writing = {});

struct Reading {
  Pixels pixels;  // Incomplete if there is an error.
  int bits = 0;
  std::string error;    // Or empty.
  std::string warning;  // The first, or empty.
};

// `before_start` runs once the header is read, and may set the colour spaces.
Reading read(const File& file,
             const std::function<void(jpeg_decompress_struct&)>& before_start = {});

}  // namespace pixrush::test::turbo3
