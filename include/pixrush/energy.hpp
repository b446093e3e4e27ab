// Measuring the time and energy that your own code uses.
#pragma once

#include <memory>
#include <optional>

#include "pixrush/device.hpp"

namespace pixrush {

/// A figure that is unavailable is empty, and never 0.
struct EnergyReading {
  double seconds = 0;
  double host_cores = 0;  ///< The process's CPU time divided by `seconds`.
  /// The energy of the GPU's whole board, including any other process's use. The board's figures
  /// need NVML, and a board with an energy counter.
  std::optional<double> board_joules;
  std::optional<double> board_watts;
  std::optional<double> board_idle_watts;
  std::optional<double> board_joules_above_idle;
  /// The energy of all of the machine's CPU packages, if RAPL is readable.
  std::optional<double> cpu_joules;
};

/// A meter is for one thread at a time. A board's counter ticks about ten times a second, so each
/// call waits for up to a few ticks, which no reading includes. Measure for a second or more.
class PIXRUSH_API EnergyMeter {
 public:
  /// Make the meter while the GPU is idle, since the constructor measures the idle power. The
  /// default `device` is the thread's current GPU, if there is one, and `cpu` leaves the board out.
  /// A meter for a GPU starts CUDA.
  explicit EnergyMeter(std::optional<Device> device = {});
  EnergyMeter(EnergyMeter&& other) noexcept;
  EnergyMeter& operator=(EnergyMeter&& other) noexcept;
  EnergyMeter(const EnergyMeter&) = delete;
  EnergyMeter& operator=(const EnergyMeter&) = delete;
  ~EnergyMeter();

  /// Waits for all work on the GPU, and starts a measurement.
  void start();
  /// Waits for all work on the GPU, and ends the measurement. Throws `invalid_argument` if none
  /// began.
  EnergyReading stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pixrush
