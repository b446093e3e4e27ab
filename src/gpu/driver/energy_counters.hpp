// The energy counters of the GPU's board and of the CPU.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>

namespace pixrush::gpu {

// Returns the joules used since some time in the past. It is empty if there is no counter.
using EnergyCounter = std::function<double()>;

// A board takes a moment to reach its power under a load.
constexpr std::chrono::milliseconds kSettlingTime{400};

// Opens the board's counter through NVML, which is loaded at run time. The counter ticks about ten
// times a second.
EnergyCounter open_board_counter(int device);

// Opens the sum of all packages' RAPL counters. Each wraps after some hundred kJ, so read the sum
// more often than that. `root` is the folder that contains /sys.
EnergyCounter open_cpu_counter(const std::filesystem::path& root = "/");

struct Tick {
  std::chrono::steady_clock::time_point time;
  double joules;
};
// Sleeps until the counter changes. Returns nothing if it does not change within 0.3 s.
std::optional<Tick> next_tick(const EnergyCounter& counter);
// Returns the mean power between two ticks that are at least about `seconds` apart.
std::optional<double> watts_over(const EnergyCounter& counter, double seconds);

}  // namespace pixrush::gpu
