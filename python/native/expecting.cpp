#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "python/native/results.hpp"
#include "python/native/run.hpp"
#include "python/native/sources.hpp"

namespace pixrush::python {
namespace expecting {
namespace {

// The job points into the sources.
struct HeldJob {
  Sources sources;
  Job job;
};

void make_job(HeldJob* self, std::string_view operation, const nb::list& files,
              std::array<int, 2> size, int channels, Name dtype, std::optional<size_t> count,
              std::string_view kind, std::optional<int> quality, bool optimize,
              std::string_view effort, std::array<int, 2> result, Name filter, int kernel,
              int points, Name memory, Name device, bool exact, bool overlapped,
              std::optional<bool> cuda_started) {
  Sources sources(files);
  Job job{
      .operation = choose_up_to("operation", operation, OperationKind::track),
      .files = {sources.all().begin(), sources.all().end()},
      .size = {size[0], size[1]},
      .channels = channels,
      .dtype = dtype ? std::optional(choose_up_to("dtype", *dtype, DType::float32)) : std::nullopt,
      .count = count,
      .kind = choose_up_to("kind", kind, FileKind::png),
      .quality = quality,
      .optimize = optimize,
      .effort = choose_up_to("effort", effort, Effort::small),
      .result_size = {result[0], result[1]},
      .kernel_size = kernel,
      .points = points,
      .device = device_named(device),
      .exact = exact,
      .overlapped = overlapped,
      .cuda_started = cuda_started};
  if (filter) {
    job.filter = resampling_named(*filter);
  }
  if (memory) {
    job.memory = choose_up_to("memory", *memory, MemoryKind::device);
  }
  std::construct_at(self, std::move(sources), std::move(job));
}

// These give their fields in the order of pixrush's classes.
nb::tuple expect(Context& context, const HeldJob& held) {
  const Expectation whole =
      interruptibly(held.job, [&](const Job& job) { return context.expect(job); });
  nb::list estimates;
  for (const Estimate& each : whole.estimates) {
    estimates.append(nb::make_tuple(
        to_string(each.engine), each.refusal.empty() ? nb::none() : text_of(each.refusal),
        each.seconds, to_string(each.bound), each.limit_seconds, to_string(each.limit_bound),
        each.cpu_seconds, each.board_joules, each.chosen_images));
  }
  nb::list choices;
  for (const Engine engine : whole.choices) {
    choices.append(to_string(engine));
  }
  return nb::make_tuple(estimates, whole.reason, choices, whole.start_up_seconds, whole.calibrated,
                        to_string(whole));
}

nb::tuple judge(Context& context, const HeldJob& held, double seconds, std::string_view engine) {
  const Engine named = engine_named(engine);
  const Verdict verdict =
      interruptibly(held.job, [&](const Job& job) { return context.judge(job, seconds, named); });
  return nb::make_tuple(verdict.good, verdict.ratio, to_string(verdict.cause), verdict.advice);
}

nb::tuple frame_budget(Context& context, const std::vector<const HeldJob*>& held,
                       double frames_per_second) {
  const FrameBudget budget = interruptibly(InfoOptions{}, [&](const InfoOptions& options) {
    std::vector<Job> jobs;
    for (const HeldJob* each : held) {
      jobs.emplace_back(each->job).poll = options.poll;
    }
    return context.frame_budget(jobs, frames_per_second);
  });
  nb::list steps;
  for (const FrameBudget::Step& step : budget.steps) {
    steps.append(nb::make_tuple(to_string(step.operation), to_string(step.engine), step.seconds,
                                step.share, to_string(step.bound)));
  }
  return nb::make_tuple(steps, budget.frame_seconds, budget.seconds, budget.fits,
                        to_string(budget));
}

nb::tuple calibrate(Context& context) {
  const Calibration done =
      interruptibly(CalibrateOptions{}, [&](const auto& all) { return context.calibrate(all); });
  return nb::make_tuple(text_of(done.path), done.seconds, done.median_error);
}

void make_meter(EnergyMeter* self, Name device) {
  const Unlocked unlocked;
  std::construct_at(self, device_named(device));
}

void start(EnergyMeter& meter) {
  const Unlocked unlocked;
  meter.start();
}

nb::tuple stop(EnergyMeter& meter) {
  const EnergyReading reading = [&] {
    const Unlocked unlocked;
    return meter.stop();
  }();
  return nb::make_tuple(reading.seconds, reading.host_cores, reading.board_joules,
                        reading.board_watts, reading.board_idle_watts,
                        reading.board_joules_above_idle, reading.cpu_joules);
}

}  // namespace
}  // namespace expecting

void bind_expecting(nb::module_& module) {
  nb::class_<expecting::HeldJob>(module, "Job").def("__init__", expecting::make_job);
  module.def("expect", expecting::expect);
  module.def("judge", expecting::judge);
  module.def("frame_budget", expecting::frame_budget);
  module.def("calibrate", expecting::calibrate);
  nb::class_<EnergyMeter>(module, "EnergyMeter")
      .def("__init__", expecting::make_meter)
      .def("start", expecting::start)
      .def("stop", expecting::stop);
}

}  // namespace pixrush::python
