#pragma once

#include "ops/blend/plan.hpp"
#include "ops/host.hpp"

namespace pixrush::ops::blend {

void blend_on_cpu(const Plan& plan, const Host& host);

}  // namespace pixrush::ops::blend
