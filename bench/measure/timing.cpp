#include "bench/measure/timing.hpp"

#include <chrono>
#include <thread>

#include "core/limits.hpp"

namespace pixrush::bench {
namespace {

double now() { return clock_seconds(CLOCK_MONOTONIC); }

void sleep_for(double seconds) {
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
}

// Returns the CPU time of all threads except the calling one.
double other_threads_cpu_seconds() {
  return clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}

}  // namespace

std::optional<double> measure_watts(const EnergyCounter& energy, double seconds) {
  std::this_thread::sleep_for(gpu::kSettlingTime);
  return gpu::watts_over(energy, seconds);
}

Measurement measure(Implementation& implementation, double seconds, const EnergyCounter& energy) {
  std::atomic<bool> stop = false;
  const double cpu_start = other_threads_cpu_seconds();
  const double start = now();
  std::future<size_t> running =
      std::async(std::launch::async, [&] { return implementation.run(stop); });
  std::optional<double> watts;
  if (energy) {
    watts = measure_watts(energy, seconds);
  } else {
    sleep_for(seconds);
  }
  stop = true;
  const auto images = static_cast<double>(running.get());
  const double elapsed = now() - start;
  Measurement result{images / elapsed, (other_threads_cpu_seconds() - cpu_start) / elapsed,
                     std::nullopt};
  if (watts) {
    result.joules = *watts / result.per_second;
  }
  return result;
}

Measurement measure_once(const std::function<void()>& work, size_t images) {
  const double cpu_start = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
  const double start = now();
  work();
  const double elapsed = now() - start;
  return {static_cast<double>(images) / elapsed,
          (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / elapsed, std::nullopt};
}

}  // namespace pixrush::bench
