// Measures a machine's profile.
#pragma once

#include "pixrush/context.hpp"
#include "plan/profile.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::expect {

struct Fitted {
  plan::Profile profile;
  double median_error;
};

// `runtime` is that of `context`. `creation_seconds` is the time that finding the GPU took, which
// is part of CUDA's start-up.
Fitted calibrate(Context& context, const Runtime& runtime, double creation_seconds,
                 const Poll& poll);

}  // namespace pixrush::expect
