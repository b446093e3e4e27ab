#pragma once

#include "ops/host.hpp"
#include "ops/pyramid/step.hpp"

namespace pixrush::ops::pyramid {

// Makes a band of the step's result. `memory` is the working memory.
void take_step(const Step& step, const Variant& variant, u8* memory, const Band& band,
               const Host& host);

}  // namespace pixrush::ops::pyramid
