// What the GPU's board and the CPU count of their energy.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>

namespace pixrush::gpu {

// Reads joules since some time in the past. It is empty where nothing counts.
using EnergyCounter = std::function<double()>;

// A board takes a moment to reach its power under a load.
constexpr std::chrono::milliseconds kSettlingTime{400};

// Through NVML, which is opened at run time. It ticks about ten times a second.
EnergyCounter open_board_counter(int device);

// All packages, through RAPL. Each one's counter wraps after some hundred kJ, so read it more often
// than that. `root` is where /sys is.
EnergyCounter open_cpu_counter(const std::filesystem::path& root = "/");

struct Tick {
  std::chrono::steady_clock::time_point time;
  double joules;
};
// Sleeps until the counter moves, unless it stands still.
std::optional<Tick> next_tick(const EnergyCounter& counter);
// Over at least about `seconds`, from one tick to another.
std::optional<double> watts_over(const EnergyCounter& counter, double seconds);

}  // namespace pixrush::gpu
