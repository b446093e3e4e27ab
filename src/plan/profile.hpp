// The rates of one machine. All figures are in seconds, or in seconds for each unit, unless they
// say otherwise.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/work.hpp"

namespace pixrush::plan {

// The default values are those of a host with 16 Xeon cores and a Hopper GPU on PCIe 5.
struct Profile {
  // Each task starts with its built-in rates.
  explicit Profile(std::span<const TaskSpec* const> all_tasks);

  double open = 0.8e-6;      // Parsing a file's headers.
  double read = 12e-6;       // Opening a path that is in the system's cache.
  double wake = 53e-6;       // Waking the helper threads.
  double contention = 0.08;  // The share by which a thread slows when the busy threads double.
  // The share of one image's time by which the last thread ends later when the busy threads double.
  double imbalance = 0.05;
  double thread_copy = 1.2e-10;  // Copying a byte on the host with one thread.
  double copy = 2.0e-11;         // Copying a byte on the host with as many threads as help.

  double wait = 64e-6;            // The latency of waiting for the GPU.
  double transfer_ramp = 200e-6;  // The time until the stages of a long transfer overlap.
  double decode_ramp = 325e-6;    // The time until the stages of a long decode overlap.
  double overlap = 0.7;           // The share of their time that decodes take if they overlap.
  double up = 1.9e-11;            // Uploading a byte of pinned memory.
  double down = 1.9e-11;          // Downloading a byte into pinned memory.
  double gpu_memory = 3.3e-13;    // Reading or writing a byte on the GPU.
  double start_up = 0.24;
  double idle_watts = 120;
  double busy_watts = 520;  // The board's power while kernels fill the GPU.

  // Each task's definition, and a copy with this machine's rates.
  std::vector<std::pair<const TaskSpec*, TaskSpec>> tasks;
  bool is_calibrated = false;

  // The task must be one of those that the profile was made with.
  [[nodiscard]] const Rates& of(Engine engine, const TaskSpec* task) const;
};

struct Parameter {
  std::string name;  // Such as "wait" or "resize.cuda.sample".
  double* value;
  bool is_fitted = true;           // A parameter that is not fitted is measured directly.
  std::optional<Engine> engine{};  // Only the rates of tasks have an engine.
};
// Returns all parameters whose built-in value is not 0.
std::vector<Parameter> parameters_of(Profile& profile);

// Writes a line with the name and the value of each parameter.
std::string to_text(Profile profile);
// Applies such lines to a profile. A name may be a shell pattern, and # starts a comment. Throws
// `malformed` for any other line.
Profile with_changes(Profile profile, std::string_view text);

}  // namespace pixrush::plan
