// What a machine's parts cost. All figures are seconds, or seconds for each unit, unless they say
// otherwise.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "plan/work.hpp"

namespace pixrush::plan {

// For one task on one engine. The CPU's are those of one thread.
struct Rates {
  double call = 0;
  double image = 0;
  double sample = 0;
  double extra = 0;
  double serial = 0;

  [[nodiscard]] double of_amounts(const Work& work) const {
    return sample * work.samples + extra * work.extra;
  }
};

// As it is made, a host of 16 Xeon cores with a Hopper GPU on PCIe 5.
struct Profile {
  Profile();

  double open = 0.8e-6;    // A file's headers.
  double read = 12e-6;     // Opening a path that is in the system's cache.
  double wake = 53e-6;     // The helper threads.
  double crowding = 0.08;  // The share by which a thread slows when the busy ones double.
  // The share of one image's time by which the last ends later, likewise.
  double straggling = 0.05;
  double thread_copy = 1.2e-10;  // A byte on the host, by one thread,
  double copy = 2.0e-11;         // and by as many as help.

  double wait = 64e-6;            // For the GPU.
  double transfer_ramp = 200e-6;  // Until the steps of a long transfer overlap,
  double decode_ramp = 325e-6;    // and those of a long decode.
  double overlap = 0.7;           // The share of their time that decodes take if they overlap.

  double up = 1.9e-11;  // A byte of pinned memory, over the link.
  double down = 1.9e-11;
  double gpu_memory = 3.3e-13;  // A byte that is read or written.
  double start_up = 0.24;
  double idle_watts = 120;
  double busy_watts = 520;  // While the kernels fill the GPU.

  std::vector<std::array<Rates, kTasks>> rates;  // For each named engine.
  bool is_calibrated = false;

  [[nodiscard]] const Rates& of(Engine engine, Task task) const {
    return rates[static_cast<size_t>(engine) - 1][static_cast<size_t>(task)];
  }
  [[nodiscard]] Rates& of(Engine engine, Task task) {
    return rates[static_cast<size_t>(engine) - 1][static_cast<size_t>(task)];
  }
};

struct Parameter {
  std::string name;  // As in "wait", or "decode_png.cuda.sample".
  double* value;
  bool is_fitted = true;           // Otherwise it is measured on its own.
  std::optional<Engine> engine{};  // If it is one of a task's rates.
};

// All that are not 0 in the built-in profile.
std::vector<Parameter> parameters_of(Profile& profile);

// A line for each, of its name and its value.
std::string to_text(Profile profile);
// Lines set the parameters that their names match, as a shell's patterns do, and # starts a
// comment. Throws `malformed` for any other line.
Profile profile_from(std::string_view text);

}  // namespace pixrush::plan
