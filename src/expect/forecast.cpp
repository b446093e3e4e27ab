#include "expect/forecast.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/limits.hpp"
#include "pipeline/decode/decode.hpp"
#include "runtime/storage.hpp"

namespace pixrush::expect {
namespace {

plan::PlanRequest request_in(const ForecastInput& input, std::vector<size_t>* buckets = nullptr) {
  return request_of(input.job, input.images, input.threads, input.has_gpu, buckets);
}

bool touches_gpu(const plan::PlanRequest& request) {
  return request.conditions.to_gpu ||
         request.buckets.all().front().largest.memory != MemoryKind::pageable;
}

plan::Choice automatic_choice(const ForecastInput& input, const plan::PlanRequest& request,
                              const plan::Profile& profile) {
  EngineSet present;
  for (const plan::EngineModel& model : plan::engine_models()) {
    present.set(model.engine, !input.absent.contains(model.engine));
  }
  const bool must_start =
      touches_gpu(request) || request.buckets.all().front().total.task->kind == TaskKind::transfer;
  return must_start ? choose(request, present, profile)
                    : choose_before_start(request, present, profile, input.start_seconds_left);
}

std::string unsupported_reason(const ForecastInput& input, const plan::PlanRequest& request,
                               Engine engine) {
  double images = 0;
  double refused = 0;
  for (const plan::Bucket& bucket : request.buckets.all()) {
    images += bucket.count;
    refused += bucket.largest.supported_engines.has(engine) ? 0 : bucket.count;
  }
  const auto absence = input.absent.find(engine);
  if (refused == images) {
    return request.buckets.all().front().total.task->decodes() ? "it does not take such files"
                                                               : "it does no such work";
  }
  if (absence != input.absent.end()) {
    return absence->second;
  }
  return refused > 0 ? concat("it does not take ", static_cast<u64>(refused), " of the ",
                              static_cast<u64>(images), " files")
                     : "";
}

Estimate estimate_of(Engine engine, const plan::Choice& choice, const plan::Profile& profile) {
  const plan::Cost& cost = choice.cost;
  Estimate estimate{engine,
                    "",
                    cost.seconds,
                    cost.bound(),
                    std::min(cost.limit_seconds, cost.seconds),
                    cost.limit,
                    cost.cpu_seconds,
                    {}};
  if (choice.uses_gpu()) {
    estimate.board_joules =
        profile.idle_watts * cost.seconds + std::max(profile.busy_watts - profile.idle_watts, 0.0) *
                                                std::min(cost.kernel_seconds, cost.seconds);
  }
  return estimate;
}

std::string reason_for(const Expectation& expectation, const plan::PlanRequest& request,
                       double forgone_seconds) {
  const Estimate& chosen = expectation.on(Engine::automatic);
  std::string shares;
  std::vector<const Estimate*> used;
  const Estimate* next_best = nullptr;
  for (const Estimate& named : std::span(expectation.estimates).subspan(1)) {
    if (named.chosen_images > 0) {
      used.push_back(&named);
      shares += concat(shares.empty() ? "" : " and ", named.chosen_images, " to ",
                       to_string(named.engine));
    } else if (named.refusal.empty() && (plan::model_of(named.engine).is_exact || !request.exact) &&
               (next_best == nullptr || named.seconds < next_best->seconds)) {
      next_best = &named;
    }
  }
  const std::string time = duration_text(chosen.seconds);
  if (used.size() > 1) {
    // A batch is split only where the GPU engine leaves some files to the CPU.
    return concat("the images are split, ", shares, ", and take ", time, " side by side; ",
                  "as for ", to_string(used.back()->engine), ", ", used.back()->refusal);
  }
  const std::string opening = concat(to_string(used.front()->engine), " takes ", time);
  if (forgone_seconds > 0) {
    return concat(opening, "; the GPU would save ", duration_text(forgone_seconds),
                  ", but CUDA takes ", duration_text(expectation.start_up_seconds), " to start");
  }
  if (next_best == nullptr) {
    const Estimate& other =
        expectation.on(used.front()->engine == Engine::cpu ? Engine::cuda : Engine::cpu);
    return concat(opening, "; as for ", to_string(other.engine), ", ", other.refusal);
  }
  if (next_best->seconds < chosen.seconds) {
    return concat(opening, ", and pixels on the GPU stay there for an operator");
  }
  return concat(opening, ", where ", to_string(next_best->engine), " would take ",
                duration_text(next_best->seconds));
}

double seconds_of(const ForecastInput& input, const plan::Profile& profile, Engine engine) {
  return forecast(input, profile).on(engine).seconds;
}

// A way in which a job may have been run, and what it would then take.
struct Hypothesis {
  Cause cause;
  double seconds;
  const char* advice;
};

std::vector<Hypothesis> hypotheses(const ForecastInput& input, const plan::Profile& profile,
                                   Engine engine, const Expectation& expectation) {
  const Estimate& expected = expectation.on(engine);
  const plan::PlanRequest request = request_in(input);
  const auto count = static_cast<double>(count_of(input.job));
  std::vector<Hypothesis> all;
  if (count > 1) {
    // A sample of the images represents them all.
    constexpr size_t kMaxSampled = 32;
    const size_t sampled = std::min({input.images.size(), count_of(input.job), kMaxSampled});
    ForecastInput single = input;
    single.job.count = 1;
    single.job.overlapped = false;
    double sum = 0;
    for (size_t i = 0; i < sampled; ++i) {
      single.images = {input.images[i]};
      sum += seconds_of(single, profile, engine);
    }
    all.push_back({Cause::small_batch, sum / sampled * count,
                   "the images went one to a call; give them all to one call"});
  }
  if (!expected.board_joules && !touches_gpu(request)) {
    return all;
  }
  all.push_back({Cause::start_up, expected.seconds + profile.start_up,
                 "CUDA's start-up was timed too; time a second call"});
  double crossing_bytes = 0;  // The bytes that cross the link, if any do.
  double in_bytes = 0;
  for (const plan::Bucket& bucket : request.buckets.all()) {
    in_bytes += bucket.total.in_bytes;
    crossing_bytes += (bucket.largest.memory == MemoryKind::device ? 0 : bucket.total.in_bytes) +
                      (request.conditions.to_gpu ? 0 : bucket.total.out_bytes);
  }
  const double plain_copy = (crossing_bytes > 0 ? crossing_bytes : in_bytes) * profile.thread_copy;
  all.push_back({Cause::pageable_memory, expected.seconds + plain_copy,
                 "pageable memory crossed the link by a plain copy; let pixrush move it, or use "
                 "pinned memory"});
  if (count > 1) {
    all.push_back(
        {Cause::small_transfers, expected.seconds + plain_copy + count * profile.wait / 2,
         "each image crossed the link on its own; move them all in one upload or download"});
  }
  if (const Estimate& on_cpu = expectation.on(Engine::cpu);
      engine == Engine::automatic && on_cpu.refusal.empty() && on_cpu.chosen_images == 0) {
    all.push_back(
        {Cause::cpu_engine, on_cpu.seconds,
         "the CPU did the work; look at the results' engine, and at any warning about the GPU"});
  }
  return all;
}

std::vector<JobImage> images_of(const Runtime& runtime, const Job& job) {
  if (job.files.empty()) {
    return {described(job)};
  }
  const std::span sources = std::span(job.files).first(std::min(job.files.size(), count_of(job)));
  const auto describe = [&](pipeline::Item& item, size_t i) {
    const bool is_native = item.image->kind().wants_native && job.operation != OperationKind::load;
    const DecodeOptions options{.mode = is_native ? Mode::native : Mode::rgb,
                                .dtype = is_native ? std::nullopt : std::optional(DType::uint8),
                                .exact = false};
    pipeline::select_image(options, 0, item);
    pipeline::prepare(options, 0, item);
    JobImage image{item.target.view, item.work};
    image.decoding.is_path = sources[i].is_file() && !job.memory;
    return image;
  };
  const Results<JobImage> results =
      pipeline::inspect<JobImage>(runtime, sources, job.poll, describe);
  std::vector<JobImage> images(sources.size());
  for (size_t i = 0; i < images.size(); ++i) {
    images[i] = results[i];  // This throws the error of a source that failed.
  }
  return images;
}

}  // namespace

ForecastInput forecast_input_of(const Runtime& runtime, const Job& job,
                                const std::string& gpu_problem) {
  check(job);
  ForecastInput input{job, images_of(runtime, job), runtime.threads(), runtime.has_gpu()};
  if (goes_to_gpu(job, input.has_gpu) || memory_of(job, input.has_gpu) != MemoryKind::pageable) {
    detail::resolve(job.device && job.device->is_cuda() ? *job.device : Device::cuda(),
                    *runtime.resources);
  }
  for (const JobImage& image : input.images) {
    for (const ImageView& shape : {image.pixels, result_of(job, image.pixels)}) {
      check_pixels(shape.width, shape.height, runtime.limits);
    }
  }
  Dispatcher& dispatcher = *runtime.dispatcher;
  const bool has_started = runtime.may_use_gpu() && Dispatcher::has_started(runtime);
  const Runtime* gpu = has_started ? dispatcher.with_gpu(runtime) : nullptr;
  std::string absence = dispatcher.borrowing_problem();
  if (!runtime.may_use_gpu()) {
    absence = gpu::driver::may_have_gpu() ? "this context is for the CPU alone" : "there is no GPU";
  }
  if (!absence.empty()) {
    absence = gpu_problem.empty() ? absence : gpu_problem;
    input.absent = {{Engine::cuda, absence}, {Engine::hardware, absence}};
    return input;
  }
  if (!job.cuda_started.value_or(has_started)) {
    const auto profile = dispatcher.profile(runtime);
    input.start_seconds = profile->start_up;
    input.start_seconds_left =
        job.cuda_started ? profile->start_up : dispatcher.start_seconds_left(*profile);
  }
  if (gpu == nullptr) {
    input.absent[Engine::hardware] = "whether the GPU has JPEG units shows once CUDA has started";
  } else if (reads_files(job)) {
    const gpu::DeviceScope scope(gpu->resources->device);
    if (const std::optional<Error>& no_units = gpu->hardware->absence()) {
      input.absent[Engine::hardware] = no_units->cause();
    }
  }
  return input;
}

Expectation forecast(const ForecastInput& input, const plan::Profile& profile) {
  std::vector<size_t> buckets;
  const plan::PlanRequest request = request_in(input, &buckets);
  const plan::Choice choice = automatic_choice(input, request, profile);
  Expectation expectation{{estimate_of(Engine::automatic, choice, profile)},
                          "",
                          {},
                          input.start_seconds,
                          profile.is_calibrated};
  expectation.estimates[0].chosen_images = count_of(input.job);
  for (const plan::EngineModel& model : plan::engine_models()) {
    Estimate estimate;
    estimate.engine = model.engine;
    estimate.refusal = unsupported_reason(input, request, model.engine);
    if (estimate.refusal.empty()) {
      estimate = estimate_of(model.engine, choose_named(request, model.engine, profile), profile);
    }
    for (size_t i = 0; i < choice.engines.size(); ++i) {
      estimate.chosen_images += choice.engines[i] == model.engine
                                    ? static_cast<size_t>(request.buckets.all()[i].count)
                                    : 0;
    }
    expectation.estimates.push_back(std::move(estimate));
  }
  for (size_t i = 0; i < std::min(buckets.size(), input.job.files.size()); ++i) {
    expectation.choices.push_back(choice.engines[buckets[i]]);
  }
  expectation.reason = reason_for(expectation, request, choice.forgone_seconds);
  return expectation;
}

Verdict judge(const ForecastInput& input, const plan::Profile& profile, double seconds,
              Engine engine) {
  // The model is seldom off by more than kGoodRatio, or a clock by more than kClockSeconds.
  constexpr double kGoodRatio = 1.35;
  constexpr double kClockSeconds = 20e-6;
  constexpr double kLikelyFactor = 2;
  if (!(seconds > 0) || !std::isfinite(seconds)) {
    fail(ErrorKind::invalid_argument, "a measured time cannot be ", seconds, " s");
  }
  const Expectation expectation = forecast(input, profile);
  const Estimate& expected = expectation.on(engine);
  if (!expected.refusal.empty()) {
    fail(ErrorKind::invalid_argument, "the ", to_string(engine),
         " engine cannot have done the job: ", expected.refusal);
  }
  Verdict verdict{
      false, seconds / expected.seconds, Cause::unknown,
      concat(duration_text(seconds), " against the expected ", duration_text(expected.seconds))};
  // The limit for the CPU is only an estimate, and the built-in figures may be a slower machine's.
  if (seconds < expected.limit_seconds / (expected.limit_bound == Bound::cores ? 20 : 2)) {
    verdict.cause = Cause::no_wait;
    verdict.advice += concat(" is past the limit of ", duration_text(expected.limit_seconds),
                             "; wait for the GPU before stopping the clock, and check the unit");
    return verdict;
  }
  if (seconds <= kGoodRatio * expected.seconds + kClockSeconds) {
    constexpr size_t kLarger = 64;
    ForecastInput larger = input;
    larger.job.count = std::min(count_of(input.job), SIZE_MAX / kLarger) * kLarger;
    larger.start_seconds_left = 0;
    const double gain = kLarger * expected.seconds / seconds_of(larger, profile, engine);
    verdict.good = true;
    verdict.cause = gain > kLikelyFactor ? Cause::small_batch : Cause::none;
    verdict.advice += " is good";
    if (verdict.cause == Cause::small_batch) {
      verdict.advice +=
          concat(" for so small a batch; in one ", kLarger,
                 " times as large, each image would take 1/", std::lround(gain), " of the time");
    }
    return verdict;
  }
  std::string advice = "no usual cause fits; something else may be using the machine";
  double nearest = kLikelyFactor;
  for (const Hypothesis& hypothesis : hypotheses(input, profile, engine, expectation)) {
    if (const double distance =
            std::max(hypothesis.seconds / seconds, seconds / hypothesis.seconds);
        distance < nearest && hypothesis.seconds > kGoodRatio * expected.seconds) {
      nearest = distance;
      verdict.cause = hypothesis.cause;
      advice = concat("likely ", hypothesis.advice);
    }
  }
  verdict.advice += concat(" is slow: ", advice,
                           profile.is_calibrated ? "" : " (this machine is not calibrated)");
  return verdict;
}

}  // namespace pixrush::expect
