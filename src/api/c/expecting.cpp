#include <cmath>

#include "api/c/calls.hpp"
#include "core/checks.hpp"
#include "ops/registry.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_expectation {
  Expectation whole;
  std::string text = to_string(whole);
  std::vector<pixrush_engine> choices{};
};
struct pixrush_energy_meter : EnergyMeter {
  using EnergyMeter::EnergyMeter;
};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(kHaveNoPadding<pixrush_job>);
// These C constants equal the values of the C++ enumerations, which may only be appended to.
static_assert(static_cast<int>(OperationKind::adjust) == PIXRUSH_OPERATION_ADJUST &&
              static_cast<int>(Bound::units) == PIXRUSH_BOUND_UNITS &&
              static_cast<int>(Cause::unknown) == PIXRUSH_CAUSE_UNKNOWN &&
              static_cast<int>(Engine::hardware) == PIXRUSH_ENGINE_HARDWARE);

std::vector<Job> jobs_of(const pixrush_job* jobs, size_t count) {
  using enum MemoryKind;
  std::vector<Job> all;
  for (const pixrush_job& c_struct : read_array(jobs, count, "job")) {
    check_range("the operation", c_struct.operation, 0, static_cast<int>(ops::last_operation()));
    Job& job = all.emplace_back(
        Job{.operation = static_cast<OperationKind>(c_struct.operation),
            .files = from_c(c_struct.files, c_struct.file_count),
            .size = {c_struct.width, c_struct.height},
            .dtype = dtype_from_c(c_struct.dtype),
            .kind = file_kind_from_c(c_struct.kind).value_or(Job{}.kind),
            .optimize = c_struct.optimize != 0,
            .effort = effort_from_c(c_struct.effort).value_or(Effort::fast),
            .result_size = {c_struct.result_width, c_struct.result_height},
            .filter = resampling_from_c(c_struct.filter),
            .memory = enum_from_c(c_struct.memory, std::array{pageable, pinned, device}, "memory"),
            .device = device_from_c(c_struct.device),
            .exact = c_struct.inexact == 0,
            .overlapped = c_struct.overlapped != 0,
            .cuda_started =
                enum_from_c(c_struct.cuda_started, std::array{true, false}, "state of CUDA")});
    set_unless_zero(job.count, c_struct.count);
    set_unless_zero(job.channels, c_struct.channels);
    set_unless_zero(job.quality, c_struct.quality);
    set_unless_zero(job.kernel_size, c_struct.kernel_size);
    set_unless_zero(job.points, c_struct.points);
  }
  return all;
}

}  // namespace

pixrush_status pixrush_expect(pixrush_context* context, const pixrush_job* job,
                              pixrush_expectation** expectation, pixrush_error** error) {
  return create_handle(expectation, error, [&] {
    pixrush_expectation result{required(context, "context").expect(jobs_of(job, 1)[0])};
    for (const Engine engine : result.whole.choices) {
      result.choices.push_back(static_cast<pixrush_engine>(engine));
    }
    return result;
  });
}

pixrush_status pixrush_expectation_estimate(const pixrush_expectation* expectation,
                                            pixrush_engine engine, pixrush_estimate* estimate,
                                            pixrush_error** error) {
  return guarded(error, [&] {
    const Estimate& result = required(expectation, "expectation").whole.on(engine_from_c(engine));
    write_one(
        estimate, "estimate",
        {0, result.refusal.c_str(), result.seconds, result.limit_seconds, result.cpu_seconds,
         result.board_joules.value_or(NAN), result.chosen_images,
         static_cast<pixrush_bound>(result.bound), static_cast<pixrush_bound>(result.limit_bound)});
  });
}

pixrush_status pixrush_expectation_decision(const pixrush_expectation* expectation,
                                            pixrush_decision* decision, pixrush_error** error) {
  return guarded(error, [&] {
    const auto& [whole, text, choices] = required(expectation, "expectation");
    write_one(decision, "decision",
              {0, whole.reason.c_str(), text.c_str(), choices.data(), choices.size(),
               whole.start_up_seconds, whole.calibrated ? 1 : 0, 0});
  });
}

void pixrush_expectation_free(pixrush_expectation* expectation) { destroy_handle(expectation); }

pixrush_status pixrush_judge(pixrush_context* context, const pixrush_job* job, double seconds,
                             pixrush_engine engine, pixrush_verdict* verdict,
                             pixrush_error** error) {
  return guarded(error, [&] {
    const Verdict result =
        required(context, "context").judge(jobs_of(job, 1)[0], seconds, engine_from_c(engine));
    pixrush_verdict c_struct{
        0, result.ratio, result.good ? 1 : 0, static_cast<pixrush_cause>(result.cause), {}};
    result.advice.copy(c_struct.advice, sizeof c_struct.advice - 1);
    write_one(verdict, "verdict", c_struct);
  });
}

pixrush_status pixrush_frame_budget(pixrush_context* context, const pixrush_job* steps,
                                    size_t count, double frames_per_second,
                                    pixrush_budget_step* entries, pixrush_error** error) {
  return guarded(error, [&] {
    const FrameBudget budget =
        required(context, "context").frame_budget(jobs_of(steps, count), frames_per_second);
    write_array(entries, count, "entries", [&](size_t i) {
      const FrameBudget::Step& step = budget.steps[i];
      return pixrush_budget_step{0, step.seconds, step.share,
                                 static_cast<pixrush_engine>(step.engine),
                                 static_cast<pixrush_bound>(step.bound)};
    });
  });
}

pixrush_status pixrush_calibrate(pixrush_context* context, pixrush_calibration* calibration,
                                 pixrush_error** error) {
  return guarded(error, [&] {
    const Calibration result = required(context, "context").calibrate();
    if (calibration != nullptr) {
      pixrush_calibration c_struct{0, result.seconds, result.median_error, {}};
      result.path.copy(c_struct.path, sizeof c_struct.path - 1);
      write_one(calibration, "calibration", c_struct);
    }
  });
}

pixrush_status pixrush_energy_meter_create(const char* device, pixrush_energy_meter** meter,
                                           pixrush_error** error) {
  return create_handle(meter, error, [&] { return pixrush_energy_meter(device_from_c(device)); });
}

pixrush_status pixrush_energy_meter_start(pixrush_energy_meter* meter, pixrush_error** error) {
  return guarded(error, [&] { required(meter, "meter").start(); });
}

pixrush_status pixrush_energy_meter_stop(pixrush_energy_meter* meter,
                                         pixrush_energy_reading* reading, pixrush_error** error) {
  return guarded(error, [&] {
    declared_size(reading, "reading");  // Check the struct before the measurement is used up.
    const EnergyReading result = required(meter, "meter").stop();
    write_one(reading, "reading",
              {0, result.seconds, result.host_cores, result.board_joules.value_or(NAN),
               result.board_watts.value_or(NAN), result.board_idle_watts.value_or(NAN),
               result.board_joules_above_idle.value_or(NAN), result.cpu_joules.value_or(NAN)});
  });
}

void pixrush_energy_meter_free(pixrush_energy_meter* meter) { destroy_handle(meter); }
