#include <cmath>

#include "api/c/calls.hpp"
#include "api/c/resizing.hpp"
#include "core/checks.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_expectation {
  pixrush::Expectation whole;
  std::string text = to_string(whole);
  std::vector<pixrush_engine> choices{};
};
struct pixrush_energy_meter : pixrush::EnergyMeter {
  using EnergyMeter::EnergyMeter;
};
// NOLINTEND(readability-identifier-naming)

namespace pixrush::c {
namespace {

static_assert(kHaveNoPadding<pixrush_job>);
// These C constants equal the values of the C++ enumerations, which may only be appended to.
static_assert(static_cast<int>(OperationKind::track) == PIXRUSH_OPERATION_TRACK &&
              static_cast<int>(Bound::units) == PIXRUSH_BOUND_UNITS &&
              static_cast<int>(Cause::unknown) == PIXRUSH_CAUSE_UNKNOWN &&
              static_cast<int>(Engine::hardware) == PIXRUSH_ENGINE_HARDWARE);

std::vector<Job> jobs_of(const pixrush_job* jobs, size_t count) {
  using enum MemoryKind;
  std::vector<Job> all;
  for (const pixrush_job& theirs : read_array(jobs, count, "job")) {
    check_range("the operation", theirs.operation, 0, PIXRUSH_OPERATION_TRACK);
    Job& job = all.emplace_back(Job{
        .operation = static_cast<OperationKind>(theirs.operation),
        .files = from_c(theirs.files, theirs.file_count),
        .size = {theirs.width, theirs.height},
        .dtype = dtype_named(theirs.dtype),
        .kind = file_kind_named(theirs.kind).value_or(FileKind::jpeg_sequential),
        .optimize = theirs.optimize != 0,
        .effort = effort_named(theirs.effort).value_or(Effort::fast),
        .result_size = {theirs.result_width, theirs.result_height},
        .filter = resampling_named(theirs.filter),
        .memory = named_by(theirs.memory, std::array{pageable, pinned, device}, "memory"),
        .device = device_named(theirs.device),
        .exact = theirs.inexact == 0,
        .overlapped = theirs.overlapped != 0,
        .cuda_started = named_by(theirs.cuda_started, std::array{true, false}, "state of CUDA")});
    set_unless_zero(job.count, theirs.count);
    set_unless_zero(job.channels, theirs.channels);
    set_unless_zero(job.quality, theirs.quality);
    set_unless_zero(job.kernel_size, theirs.kernel_size);
    set_unless_zero(job.points, theirs.points);
  }
  return all;
}

}  // namespace
}  // namespace pixrush::c

using namespace pixrush;
using namespace pixrush::c;

pixrush_status pixrush_expect(pixrush_context* context, const pixrush_job* job,
                              pixrush_expectation** expectation, pixrush_error** error) {
  return hand_out(expectation, error, [&] {
    pixrush_expectation made{required(context, "context").expect(jobs_of(job, 1)[0])};
    for (const Engine engine : made.whole.choices) {
      made.choices.push_back(static_cast<pixrush_engine>(engine));
    }
    return made;
  });
}

pixrush_status pixrush_expectation_estimate(const pixrush_expectation* expectation,
                                            pixrush_engine engine, pixrush_estimate* estimate,
                                            pixrush_error** error) {
  return guarded(error, [&] {
    const Estimate& ours = required(expectation, "expectation").whole.on(engine_named(engine));
    write_one(
        estimate, "estimate",
        {0, ours.refusal.c_str(), ours.seconds, ours.limit_seconds, ours.cpu_seconds,
         ours.board_joules.value_or(NAN), ours.chosen_images,
         static_cast<pixrush_bound>(ours.bound), static_cast<pixrush_bound>(ours.limit_bound)});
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

void pixrush_expectation_free(pixrush_expectation* expectation) { take_back(expectation); }

pixrush_status pixrush_judge(pixrush_context* context, const pixrush_job* job, double seconds,
                             pixrush_engine engine, pixrush_verdict* verdict,
                             pixrush_error** error) {
  return guarded(error, [&] {
    const Verdict ours =
        required(context, "context").judge(jobs_of(job, 1)[0], seconds, engine_named(engine));
    pixrush_verdict theirs{
        0, ours.ratio, ours.good ? 1 : 0, static_cast<pixrush_cause>(ours.cause), {}};
    ours.advice.copy(theirs.advice, sizeof theirs.advice - 1);
    write_one(verdict, "verdict", theirs);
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
    const pixrush::Calibration made = required(context, "context").calibrate();
    if (calibration != nullptr) {
      pixrush_calibration theirs{0, made.seconds, made.median_error, {}};
      made.path.copy(theirs.path, sizeof theirs.path - 1);
      write_one(calibration, "calibration", theirs);
    }
  });
}

pixrush_status pixrush_energy_meter_create(const char* device, pixrush_energy_meter** meter,
                                           pixrush_error** error) {
  return hand_out(meter, error, [&] { return pixrush_energy_meter(device_named(device)); });
}

pixrush_status pixrush_energy_meter_start(pixrush_energy_meter* meter, pixrush_error** error) {
  return guarded(error, [&] { required(meter, "meter").start(); });
}

pixrush_status pixrush_energy_meter_stop(pixrush_energy_meter* meter,
                                         pixrush_energy_reading* reading, pixrush_error** error) {
  return guarded(error, [&] {
    declared_size(reading, "reading");  // Check the struct before the measurement is used up.
    const EnergyReading ours = required(meter, "meter").stop();
    write_one(reading, "reading",
              {0, ours.seconds, ours.host_cores, ours.board_joules.value_or(NAN),
               ours.board_watts.value_or(NAN), ours.board_idle_watts.value_or(NAN),
               ours.board_joules_above_idle.value_or(NAN), ours.cpu_joules.value_or(NAN)});
  });
}

void pixrush_energy_meter_free(pixrush_energy_meter* meter) { take_back(meter); }
