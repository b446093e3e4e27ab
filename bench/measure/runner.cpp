#include "bench/measure/runner.hpp"

#include <fmt/format.h>

#include <utility>

#include "bench/measure/stream_loop.hpp"
#include "core/fail.hpp"
#include "gpu/driver/driver.hpp"

namespace pixrush::bench {

Runner::Runner(const Settings& settings, Reporter reporter)
    : settings_(settings), reporter_(std::move(reporter)) {
  results_.cores = context_.threads();
  if (!context_.device().is_cuda()) {
    log(fmt::format("No GPU is in use, so only the cpu cases run, on {} cores.", results_.cores));
    return;
  }
  context_.allocate_pinned(1);  // CUDA starts at the first allocation.
  results_.start_up_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  results_.gpu = gpu::driver::describe(context_.device().index()).name;
  energy_ = gpu::open_board_counter(context_.device().index());
  results_.idle_watts = energy_ ? measure_watts(energy_, settings.seconds / 2) : std::nullopt;
  log(fmt::format("{}, {} host cores. Start-up took {:.2f} s, and is in no figure. {}",
                  results_.gpu, results_.cores, results_.start_up_seconds,
                  results_.idle_watts
                      ? fmt::format("Energy is the whole board's, which idles at {:.0f} W.",
                                    *results_.idle_watts)
                      : "The board's energy is unavailable."));
  measure_link();
}

Results Runner::run(std::vector<Case> cases) {
  for (Case& next : cases) {
    case_ = std::exchange(next, {});
    if (!case_.uses_gpu || context_.device().is_cuda()) {
      case_.run(*this);
      reporter_.save(results_);
    }
  }
  return results_;
}

void Runner::log_heading(const std::string& description) const {
  log(fmt::format("\n{}: {}", case_.name, description));
}

void Runner::measure_pixrush(Implementation& implementation, std::optional<Limit> limit) {
  add_row("pixrush", implementation, std::move(limit));
}

void Runner::measure_rival(const std::string& impl,
                           const std::function<std::unique_ptr<Implementation>()>& make) {
  if (!settings_.rivals) {
    return;
  }
  if (const auto failure = failure_of([&] { add_row(impl, *make(), std::nullopt); })) {
    log(fmt::format("  {:<17}not measured: {}", impl, failure->cause()));
  }
}

double Runner::measure_copy_rate(MemoryKind to, MemoryKind from, size_t bytes) const {
  const std::unique_ptr<Implementation> copies = make_copy_loop(to, from, bytes);
  measure(*copies, settings_.seconds / 6);
  return measure(*copies, settings_.seconds / 3).per_second;
}

// The link between the host and the GPU bounds many cases, and its rate differs between hosts with
// the same GPU.
void Runner::measure_link() {
  using enum MemoryKind;
  constexpr size_t kBytes = 16 * kMiB;
  const double upload = measure_copy_rate(device, pinned, kBytes);
  const double download = measure_copy_rate(pinned, device, kBytes);
  results_.upload_bytes_per_second = upload;
  results_.download_bytes_per_second = download;
  log(fmt::format("The link carries {:.1f} GB/s to the GPU, and {:.1f} GB/s back.", upload / 1e9,
                  download / 1e9));
}

void Runner::add_row(const std::string& impl, Implementation& implementation,
                     std::optional<Limit> limit) {
  measure(implementation, settings_.seconds / 6);  // The warm-up lets pools grow and clocks rise.
  // A run on the CPU gets no energy figure: the board is idle, and the CPU's energy is not
  // measured.
  const bool on_cpu = !case_.uses_gpu || impl == "libjpeg-turbo";
  const Measurement measured =
      measure(implementation, settings_.seconds, on_cpu ? EnergyCounter() : energy_);
  results_.rows.push_back({case_.name, impl, implementation.setup(), measured,
                           implementation.workspace_bytes(), std::move(limit)});
  log(to_text(results_.rows.back()));
}

}  // namespace pixrush::bench
