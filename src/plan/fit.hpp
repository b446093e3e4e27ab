// Fits a profile to calls that were timed.
#pragma once

#include <span>

#include "plan/choose.hpp"

namespace pixrush::plan {

struct Timing {
  PlanRequest request;
  Engine engine;
  double seconds;
};

// Changes the parameters of the engines that were timed. A rate that the timings say little about
// moves with the rest of its engine. Returns the median of the errors that are left, as shares.
double fit(Profile& profile, std::span<const Timing> timings);

}  // namespace pixrush::plan
