#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"
#include "python/native/sources.hpp"

namespace pixrush::python {
namespace expecting {
namespace {

// The job points into the sources.
struct JobHandle {
  Sources sources;
  Job job;
};

void make_job(JobHandle* self, const AnyList& files, const Keywords& keywords) {
  auto job = read_options<Job>(keywords);
  Sources sources(files);
  job.files.assign(sources.all().begin(), sources.all().end());
  std::construct_at(self, std::move(sources), std::move(job));
}

// These functions return tuples in the order of the fields of the package's dataclasses.
AnyTuple expect(Context& context, const JobHandle& handle) {
  const Expectation expectation =
      interruptibly(handle.job, [&](const Job& job) { return context.expect(job); });
  nb::list estimates;
  for (const Estimate& each : expectation.estimates) {
    estimates.append(nb::make_tuple(
        to_string(each.engine),
        each.refusal.empty() ? nb::none() : nb::object(text_of(each.refusal)), each.seconds,
        to_string(each.bound), each.limit_seconds, to_string(each.limit_bound), each.cpu_seconds,
        each.board_joules, each.chosen_images));
  }
  nb::list choices;
  for (const Engine engine : expectation.choices) {
    choices.append(to_string(engine));
  }
  return nb::make_tuple(estimates, expectation.reason, choices, expectation.start_up_seconds,
                        expectation.calibrated, to_string(expectation));
}

AnyTuple judge(Context& context, const JobHandle& handle, double seconds, std::string_view engine) {
  const Engine named = engine_named(engine);
  const Verdict verdict =
      interruptibly(handle.job, [&](const Job& job) { return context.judge(job, seconds, named); });
  return nb::make_tuple(verdict.good, verdict.ratio, to_string(verdict.cause), verdict.advice);
}

AnyTuple frame_budget(Context& context, const std::vector<const JobHandle*>& handles,
                      double frames_per_second) {
  const FrameBudget budget = interruptibly(InfoOptions{}, [&](const InfoOptions& options) {
    std::vector<Job> jobs;
    for (const JobHandle* each : handles) {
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

AnyTuple calibrate(Context& context) {
  const Calibration calibration =
      interruptibly(CalibrateOptions{}, [&](const auto& all) { return context.calibrate(all); });
  return nb::make_tuple(text_of(calibration.path), calibration.seconds, calibration.median_error);
}

void make_meter(EnergyMeter* self, OptionalName device) {
  const GilRelease released;
  std::construct_at(self, device_named(device));
}

void start(EnergyMeter& meter) {
  const GilRelease released;
  meter.start();
}

AnyTuple stop(EnergyMeter& meter) {
  const EnergyReading description = [&] {
    const GilRelease released;
    return meter.stop();
  }();
  return nb::make_tuple(description.seconds, description.host_cores, description.board_joules,
                        description.board_watts, description.board_idle_watts,
                        description.board_joules_above_idle, description.cpu_joules);
}

}  // namespace
}  // namespace expecting

void bind_expecting(nb::module_& module) {
  nb::class_<expecting::JobHandle>(module, "Job").def("__init__", expecting::make_job);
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
