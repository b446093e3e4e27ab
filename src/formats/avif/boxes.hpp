// The few facts about a file's boxes (ISO/IEC 14496-12) that libavif does not give.
#pragma once

#include <vector>

#include "core/bytes.hpp"

namespace pixrush::avif {

// Whether the file ends inside a box that an image needs, or before its `meta` box.
bool is_cut(Bytes file);

// A grid whose alpha is attached to each of its tiles, and not to the grid itself.
struct TiledAlpha {
  std::vector<u32> tiles;      // The tiles' items, row by row. There are none in any other file.
  size_t primary_item_at = 0;  // The offset of the 16 low bits of the primary item's number.
};
TiledAlpha find_tiled_alpha(Bytes file);

}  // namespace pixrush::avif
