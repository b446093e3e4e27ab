// Which bits the samples of images use, on the host or the GPU.
#pragma once

#include <span>
#include <vector>

#include "core/cancel_token.hpp"
#include "gpu/memory/resources.hpp"
#include "pixrush/image.hpp"

namespace pixrush::gpu {

// Returns the bitwise OR of each view's samples. If that is `enough` or more, the result may be any
// value from `enough` on. All views have pixels, of `uint8` or `uint16`, and are all on the GPU or
// all on the host.
std::vector<u32> used_bits(Resources& resources, std::span<const ImageView> views, bool on_gpu,
                           u32 enough, CancelToken& cancel);

}  // namespace pixrush::gpu
