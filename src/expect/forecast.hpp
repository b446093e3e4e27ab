// Turns the planner's costs into the expectations and verdicts that users see.
#pragma once

#include <map>
#include <string>

#include "expect/job.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::expect {

// All that a forecast knows of a job and its machine.
struct ForecastInput {
  Job job;
  std::vector<JobImage> images;
  int threads = 1;
  bool has_gpu = false;
  std::map<Engine, std::string> absent{};  // The reason for each engine that is absent.
  double start_seconds = 0;                // CUDA's start-up time, if it has yet to start.
  double start_seconds_left = 0;           // The part of it that counts against the GPU.
};

// Checks the job, reads its files' headers, and finds which engines are present. This does not
// start CUDA.
ForecastInput forecast_input_of(const Runtime& runtime, const Job& job,
                                const std::string& gpu_problem);

Expectation forecast(const ForecastInput& input, const plan::Profile& profile);

// Throws `invalid_argument` if the engine cannot do the job.
Verdict judge(const ForecastInput& input, const plan::Profile& profile, double seconds,
              Engine engine);

// Formats a time with three digits, in the unit that suits it.
std::string duration_text(double seconds);

}  // namespace pixrush::expect
