#pragma once

#include "expect/forecast.hpp"
#include "runtime/runtime.hpp"

namespace pixrush {

// Checks the job, reads its files' headers, and finds which engines are there. It does not start
// CUDA.
expect::ForecastInput forecast_input_of(const Runtime& runtime, const Job& job,
                                        const std::string& gpu_problem);

}  // namespace pixrush
