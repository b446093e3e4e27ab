// What can make libpng take far longer than a file's pixels and bytes suggest.
#pragma once

#include "core/interruption.hpp"
#include "png/parse/header.hpp"

namespace pixrush::png {

// Each row has a fixed cost, and a very long one leaves the cache.
bool has_extreme_shape(const Shape& shape);

// zlib builds tables for each deflate block. Counting them inflates the pixels.
bool has_many_blocks(const Header& header, Interruption& interruption);

// About how long libpng works on a row that it has inflated, during which nothing can stop it.
double unstoppable_seconds(const Shape& shape);

}  // namespace pixrush::png
