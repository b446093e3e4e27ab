// Measuring what your own code uses.
#pragma once

#include <memory>
#include <optional>

#include "pixrush/device.hpp"

namespace pixrush {

/// What is unavailable is empty, and never 0.
struct EnergyReading {
  double seconds = 0;
  double host_cores = 0;  ///< The process's CPU time over that time.
  /// The GPU's whole board, whoever else uses it. It needs NVML, and a board that counts.
  std::optional<double> board_joules;
  std::optional<double> board_watts;
  std::optional<double> board_idle_watts;
  std::optional<double> board_joules_above_idle;
  /// All of the machine's CPU packages, where RAPL is readable.
  std::optional<double> cpu_joules;
};

/// For one thread at a time. A board counts about ten times a second, so each of these calls waits
/// for up to a few of those ticks, which are in no reading. Measure a second or more.
class PIXRUSH_API EnergyMeter {
 public:
  /// Make it while the GPU rests, since it measures the idle power. `device` is by default the
  /// thread's current GPU, if there is one; `cpu` leaves the board out. It starts CUDA.
  explicit EnergyMeter(std::optional<Device> device = {});
  EnergyMeter(EnergyMeter&& other) noexcept;
  EnergyMeter& operator=(EnergyMeter&& other) noexcept;
  EnergyMeter(const EnergyMeter&) = delete;
  EnergyMeter& operator=(const EnergyMeter&) = delete;
  ~EnergyMeter();

  /// Both first wait for all work on the GPU. `stop` throws `invalid_argument` unless it follows a
  /// `start`.
  void start();
  EnergyReading stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pixrush
