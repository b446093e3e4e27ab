// Loads libjpeg-turbo 3, the reference for lossless and 12-bit JPEG, beside the system's version.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "formats/jpeg/libjpeg.hpp"
#include "support/pixels.hpp"

namespace pixrush::test::turbo3 {

// Never pass the structs of libjpeg-turbo 3 to the version that the program is linked with.
void set_quality(jpeg_compress_struct& library, int quality, bool force_baseline = true);
void set_colorspace(jpeg_compress_struct& library, J_COLOR_SPACE space);
void simple_progression(jpeg_compress_struct& library);

struct Lossless {
  int predictor = 1;
  int point_transform = 0;
};

struct WriteOptions {
  int bits = 8;  // The depth is 8 or 12, or from 2 to 16 for lossless files.
  std::optional<Lossless> lossless{};
  // The defaults for one to four channels are grey, unknown, RGB and CMYK.
  std::optional<J_COLOR_SPACE> input_space{};
  // This callback runs after jpeg_set_defaults.
  std::function<void(jpeg_compress_struct&)> before_start{};
};

// Throws `malformed` with libjpeg-turbo's message if that reports an error.
File write(const Pixels& pixels, const WriteOptions& write_options = {});

struct ReadResult {
  Pixels pixels;  // The pixels are incomplete if there is an error.
  int bits = 0;
  std::string error;    // The error message, if there is one.
  std::string warning;  // The first warning, if there is one.
};

// `before_start` runs once the header is read, and may set the colour spaces.
ReadResult read(const File& file,
                const std::function<void(jpeg_decompress_struct&)>& before_start = {});

}  // namespace pixrush::test::turbo3
