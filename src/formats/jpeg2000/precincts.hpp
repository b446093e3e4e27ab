// The precincts of a tile, and the order of their packets (ITU-T T.800 B.5 to B.7, and B.12).
#pragma once

#include <functional>

#include "formats/jpeg2000/codestream.hpp"
#include "formats/jpeg2000/coding_style.hpp"

namespace pixrush::jpeg2000 {

// The number of code-blocks that a precinct has in one subband.
struct BlockCounts {
  size_t across = 0;
  size_t down = 0;
};

struct Precinct {
  u32 resolution = 0;
  u32 component = 0;
  u64 y = 0;  // Its first position within the tile, on the reference grid.
  u64 x = 0;
  std::vector<BlockCounts> subbands{};  // Empty subbands are left out.
};

// Returns the precincts by resolution, then by component, and then row by row. There is a style for
// each component. Throws `malformed` if there are more than `max_count`.
std::vector<Precinct> list_precincts(const Grid& grid, size_t tile,
                                     std::span<const ComponentStyle> styles, size_t max_count);

// Calls visit(index of the precinct, layer) for each packet, in the order of the codestream.
void for_each_packet(std::span<const Precinct> precincts, std::span<const Progression> progressions,
                     u32 layers, const std::function<void(size_t, u32)>& visit);

}  // namespace pixrush::jpeg2000
