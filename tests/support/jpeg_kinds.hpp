// Random progressive, 12-bit and lossless files, which libjpeg-turbo 3 writes.
#pragma once

#include "support/jpeg_files.hpp"

namespace pixrush::test {

enum class Kind { sequential, progressive, deep_sequential, deep_progressive, lossless };

// For the names of tests.
std::string name_of(const testing::TestParamInfo<Kind>& info);

struct Specimen {
  File file;
  int bits = 8;
  std::string description;
};

// The recipe's tables count only in 8-bit sequential files. A lossless file has its size, content,
// components and scans, and random further settings; a progressive one has a random scan script.
Specimen make_specimen(Kind kind, const JpegRecipe& recipe);

// As libjpeg-turbo 3 gives them, which must not complain.
Pixels reference_pixels(const File& file);

}  // namespace pixrush::test
