// Random progressive, 12-bit and lossless files, which libjpeg-turbo 3 writes.
#pragma once

#include "support/jpeg_files.hpp"

namespace pixrush::test {

enum class Kind { sequential, progressive, deep_sequential, deep_progressive, lossless };

// Names the instances of parameterized tests.
std::string name_of(const testing::TestParamInfo<Kind>& info);

struct GeneratedJpeg {
  File file;
  int bits = 8;
  std::string description;
};

// The spec's `tables` apply only to 8-bit sequential files. A lossless file takes its size,
// content, components and scans from the spec, and its other settings are random. A progressive
// file has a random scan script, unless `progressive` asks for libjpeg-turbo's default script.
GeneratedJpeg generate_jpeg(Kind kind, const JpegSpec& spec);

// Decodes with libjpeg-turbo 3. An error or a warning fails the test.
Pixels reference_pixels(const File& file);

}  // namespace pixrush::test
