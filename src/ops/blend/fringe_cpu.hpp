// The two passes of fringe.hpp on the CPU.
#pragma once

#include <span>

#include "ops/blend/pass.hpp"
#include "ops/host.hpp"

namespace pixrush::ops::blend {

// Writes the squares and the marks of these layers.
void find_fringes_on_cpu(const Pass& pass, std::span<const u32> layers, const Host& host);

// Gives a byte for each pixel of a run within the layer. If it returns false it gives none, and all
// marks are 0.
bool read_marks(const Pass& pass, const Layer& layer, const Box& row, u8* marks);

}  // namespace pixrush::ops::blend
