#pragma once

#include <functional>

#include "core/interruption.hpp"
#include "pixel/target.hpp"

namespace pixrush::pixel {

// Fills a target in host memory. `decode` writes the stored samples into the view that it is given:
// the target itself where that is all there is to do, and otherwise a buffer, from which they are
// converted, turned and cropped.
void fill_target(const Stored& stored, const Target& target, Interruption& interruption,
                 const std::function<void(const ImageView&)>& decode);

}  // namespace pixrush::pixel
