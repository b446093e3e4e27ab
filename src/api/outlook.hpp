#pragma once

#include "pipeline/services.hpp"
#include "plan/forecast.hpp"

namespace pixrush {

// Checks the job, reads its files' headers, and finds which engines are there. It does not start
// CUDA.
plan::Outlook outlook_of(const pipeline::Services& services, const Job& job,
                         const std::string& gpu_problem);

}  // namespace pixrush
