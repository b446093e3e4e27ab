// The planner's findings, as users are told them.
#pragma once

#include <map>

#include "plan/job.hpp"

namespace pixrush::plan {

// All that a forecast knows of a job and its machine.
struct Outlook {
  Job job;
  std::vector<Subject> subjects;
  int threads = 1;
  bool has_gpu = false;
  std::map<Engine, std::string> absent{};  // Why a named engine is not there.
  double start_seconds = 0;                // Of CUDA, if it has yet to start.
  double start_seconds_left = 0;           // What is still counted of that against the GPU.
};

Expectation forecast(const Outlook& outlook, const Profile& profile);

// Throws `invalid_argument` if the engine cannot do the job.
Verdict judge(const Outlook& outlook, const Profile& profile, double seconds, Engine engine);

}  // namespace pixrush::plan
