// Measures the rate, the host cores and the board's power of an implementation, all in the same
// run.
#pragma once

#include <functional>
#include <optional>

#include "bench/measure/implementation.hpp"
#include "gpu/driver/energy_counters.hpp"

namespace pixrush::bench {

using gpu::EnergyCounter;

struct Measurement {
  double per_second = 0;
  double host_cores = 0;         // CPU time divided by wall time.
  std::optional<double> joules;  // The energy of the whole board for each item.
};

Measurement measure(Implementation& implementation, double seconds,
                    const EnergyCounter& energy = {});

// Times work that runs once to its end. Such a run is too short for the board's energy counter.
Measurement measure_once(const std::function<void()>& work, size_t images);

// Returns the board's power over about `seconds`, measured between two updates of its counter.
std::optional<double> measure_watts(const EnergyCounter& energy, double seconds);

}  // namespace pixrush::bench
