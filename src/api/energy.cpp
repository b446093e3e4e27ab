#include "pixrush/energy.hpp"

#include <algorithm>
#include <condition_variable>
#include <ctime>
#include <thread>
#include <utility>

#include "core/process.hpp"
#include "gpu/driver/devices.hpp"
#include "gpu/driver/energy_counters.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush {

struct [[gnu::visibility("hidden")]] EnergyMeter::State {
  using Clock = std::chrono::steady_clock;

  // The host's counters at one moment.
  struct HostSample {
    Clock::time_point time;
    std::clock_t cpu_time;
    double cpu_joules;
  };

  explicit State(int device) : gpu(device) {
    if (gpu >= 0) {
      wait_for_gpu();  // A board draws more once CUDA has started on it.
      board = gpu::open_board_counter(gpu);
    }
    if (cpu) {
      reader = std::jthread([this](const std::stop_token& stop) { keep_reading_cpu(stop); });
    }
    if (board) {
      std::this_thread::sleep_for(gpu::kSettlingTime);
      idle_watts = gpu::watts_over(board, 0.2);
    }
  }

  ~State() {
    if (!process.is_current()) {
      leak(std::move(reader));
    }
  }

  // RAPL's counters wrap within minutes, so a thread also reads them between start() and stop().
  void keep_reading_cpu(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    for (std::unique_lock lock(cpu_mutex); !stop.stop_requested(); cpu()) {
      stopped.wait_for(lock, stop, std::chrono::seconds(20), [] { return false; });
    }
  }

  void wait_for_gpu() const {
    if (gpu >= 0) {
      const gpu::DeviceScope scope(gpu);
      gpu::driver::synchronize_device();
    }
  }
  HostSample sample_host() {
    const std::lock_guard lock(cpu_mutex);
    return {Clock::now(), std::clock(), cpu ? cpu() : 0};
  }
  [[nodiscard]] std::optional<gpu::Tick> tick() const {
    return idle_watts ? gpu::next_tick(board) : std::nullopt;
  }

  int gpu;
  gpu::EnergyCounter board;
  gpu::EnergyCounter cpu = gpu::open_cpu_counter();
  std::optional<double> idle_watts;
  std::optional<gpu::Tick> first_tick;
  std::optional<HostSample> started;
  Process process;
  std::mutex cpu_mutex;
  std::jthread reader;
};

EnergyMeter::EnergyMeter(std::optional<Device> device) {
  const bool has_board = device ? device->is_cuda() : find_gpus().count > 0;
  state_ =
      std::make_unique<State>(has_board ? gpu::require_gpu(device.value_or(Device::cuda())) : -1);
}
EnergyMeter::EnergyMeter(EnergyMeter&& other) noexcept = default;
EnergyMeter& EnergyMeter::operator=(EnergyMeter&& other) noexcept = default;
EnergyMeter::~EnergyMeter() = default;

void EnergyMeter::start() {
  state_->wait_for_gpu();
  state_->first_tick = state_->tick();
  state_->started = state_->sample_host();
}

EnergyReading EnergyMeter::stop() {
  const std::optional<State::HostSample> first = std::exchange(state_->started, std::nullopt);
  if (!first) {
    fail(ErrorKind::invalid_argument, "the meter was not started");
  }
  state_->wait_for_gpu();
  const State::HostSample last = state_->sample_host();
  EnergyReading reading;
  reading.seconds = std::chrono::duration<double>(last.time - first->time).count();
  reading.host_cores = 1.0 * (last.cpu_time - first->cpu_time) / CLOCKS_PER_SEC / reading.seconds;
  if (state_->cpu) {
    reading.cpu_joules = last.cpu_joules - first->cpu_joules;
  }
  // The counter lags behind the work, so the reading waits for two more ticks, and counts that time
  // as idle.
  const std::optional<gpu::Tick> before = state_->first_tick;
  const std::optional<gpu::Tick> after = before && state_->tick() ? state_->tick() : std::nullopt;
  if (const std::optional<double> idle = state_->idle_watts; before && after && idle) {
    const double between = std::chrono::duration<double>(after->time - before->time).count();
    const double above = after->joules - before->joules - *idle * between;
    const double joules = std::max(above + *idle * reading.seconds, 0.0);
    reading.board_joules = joules;
    reading.board_watts = joules / reading.seconds;
    reading.board_idle_watts = idle;
    reading.board_joules_above_idle = std::max(above, 0.0);
  }
  return reading;
}

}  // namespace pixrush
