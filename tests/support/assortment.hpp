// Generates random valid files of every kind, as seeds for the fuzzers and the stress tests.
#pragma once

#include "support/jpeg_kinds.hpp"

namespace pixrush::test {

// A quarter of the files from these two functions have an EXIF orientation other than 1.
File any_jpeg(Random& random, Kind kind, int max_side);
File any_png(Random& random, int max_side);
// Returns a file from any_jpeg or any_png, or an arithmetic JPEG.
File any_file(Random& random, int max_side);

}  // namespace pixrush::test
