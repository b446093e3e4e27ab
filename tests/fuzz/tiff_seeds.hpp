#pragma once

#include "support/assortment.hpp"

namespace pixrush::test {

// Returns a file that libtiff has written, of a random layout, depth and compression.
File any_tiff(Random& random, int max_side, int pages);

}  // namespace pixrush::test
