// Sound files of every kind, from which the fuzzers and the stress tests start.
#pragma once

#include "support/jpeg_kinds.hpp"

namespace pixrush::test {

// Some of each are turned by their EXIF.
File any_jpeg(Random& random, Kind kind, int largest_side);
File any_png(Random& random, int largest_side);
// Either of those, or arithmetic JPEG.
File any_file(Random& random, int largest_side);

}  // namespace pixrush::test
