// Measures a contender's rate, host cores and board power, all over the same run.
#pragma once

#include <functional>
#include <optional>

#include "bench/contender.hpp"
#include "gpu/driver/energy_counters.hpp"

namespace pixrush::bench {

using gpu::EnergyCounter;

struct Measurement {
  double per_second = 0;
  double host_cores = 0;         // CPU time over wall time.
  std::optional<double> joules;  // The whole board's, for each image.
};

Measurement measure(Contender& contender, double seconds, const EnergyCounter& energy = {});

// For work that has a length of its own, which is too short for the board's counter.
Measurement measure_once(const std::function<void()>& work, size_t images);

// The board's watts over about `seconds`, from one tick of its counter to another.
std::optional<double> measure_watts(const EnergyCounter& energy, double seconds);

}  // namespace pixrush::bench
