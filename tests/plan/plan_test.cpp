// Tests the planner in isolation, on synthetic machine profiles.
#include <gmock/gmock.h>

#include <cmath>

#include "expect/forecast.hpp"
#include "ops/blend/blender.hpp"
#include "plan/fit.hpp"
#include "runtime/profile_cache.hpp"
#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test::planning {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum OperationKind;

constexpr Size kThumbnail{96, 72};
constexpr Size kFrame{1920, 1080};
constexpr Size kLarge{3840, 2160};

// A laptop with fast CPU cores, whose GPU runs serial work ten times as slowly as Hopper does.
constexpr const char* kLaptop =
    "*.cuda.serial 4e-7\ndecode_sequential.cuda.serial 2e-9\nup 1.6e-10\ndown 1.6e-10\n"
    "decode_progressive.cpu.sample 2e-9\ndecode_progressive.cpu.extra 1.5e-8";

expect::ForecastInput input_for(const Job& job, int threads = 16) {
  return {job, {expect::described(job)}, threads, true};
}

Expectation expected(const Job& job, const std::string& changes = "") {
  return expect::forecast(input_for(job), plan::with_changes(built_in_profile(), changes));
}

// Returns the engine that the planner chose, or `automatic` if it split the job.
Engine chosen(const Expectation& expectation) {
  const size_t all = expectation.on(Engine::automatic).chosen_images;
  for (const Engine engine : {Engine::cpu, Engine::cuda, Engine::hardware}) {
    if (expectation.on(engine).chosen_images == all) {
      return engine;
    }
  }
  return Engine::automatic;
}

TEST(Planner, AThumbnailGoesToTheCpuAndABatchToTheGpu) {
  EXPECT_EQ(chosen(expected({.size = kThumbnail, .device = Device::cpu()})), Engine::cpu);
  EXPECT_EQ(chosen(expected({.size = kFrame, .device = Device::cpu()})), Engine::cuda);
  EXPECT_EQ(chosen(expected({.size = kLarge, .count = 1000})), Engine::cuda);
  EXPECT_THAT(expected({.size = kThumbnail}).reason, HasSubstr("where cuda would take"));
}

TEST(Planner, OneLargeProgressiveFileGoesToTheFasterEngine) {
  const Job one{.size = kLarge, .kind = FileKind::jpeg_progressive};
  EXPECT_EQ(chosen(expected(one)), Engine::cuda);
  EXPECT_EQ(expected(one).on(Engine::cuda).bound, Bound::serial);
  EXPECT_EQ(chosen(expected(one, kLaptop)), Engine::cpu);
  Job many = one;
  many.count = 500;
  EXPECT_EQ(chosen(expected(many, kLaptop)), Engine::cuda);
}

TEST(Planner, CountsTheTransfersOfInputsAndResults) {
  const std::string slow_link = "up 1e-8\ndown 1e-8";
  EXPECT_EQ(chosen(expected({.size = kFrame}, slow_link)), Engine::cuda);
  EXPECT_EQ(chosen(expected({.size = kFrame, .device = Device::cpu()}, slow_link)), Engine::cpu);
  Job job{.operation = encode, .size = kFrame, .memory = MemoryKind::device};
  EXPECT_EQ(chosen(expected(job, slow_link)), Engine::cuda);
  job.memory = MemoryKind::pageable;
  EXPECT_EQ(chosen(expected(job, slow_link)), Engine::cpu);
  // Shrinking first leaves less to upload.
  job = {.operation = resize,
         .size = kLarge,
         .result_size = kThumbnail,
         .memory = MemoryKind::pageable,
         .device = Device::cuda()};
  EXPECT_EQ(chosen(expected(job, slow_link)), Engine::cpu);
  std::swap(job.size, job.result_size);
  EXPECT_EQ(chosen(expected(job, slow_link)), Engine::cuda);
}

TEST(Planner, AnOperatorGoesToTheGpuIfItsArithmeticOutweighsTheTransfers) {
  EXPECT_EQ(chosen(expected(
                {.operation = convert_color, .size = kFrame, .memory = MemoryKind::pageable})),
            Engine::cpu);
  EXPECT_EQ(chosen(expected({.operation = filter2d,
                             .size = kFrame,
                             .kernel_size = 15,
                             .memory = MemoryKind::pageable})),
            Engine::cuda);
}

TEST(Planner, PixelsOnTheGpuAreNotDownloadedForAnOperator) {
  const Expectation expectation = expected(
      {.operation = pyr_down, .size = kThumbnail, .device = Device::cpu()}, "*.cuda.call 1");
  EXPECT_LT(expectation.on(Engine::cpu).seconds, expectation.on(Engine::cuda).seconds);
  EXPECT_EQ(chosen(expectation), Engine::cuda);
  EXPECT_THAT(expectation.reason, HasSubstr("stay there"));
}

TEST(Planner, StartUpCountsUnlessTheResultNeedsTheGpuAnyway) {
  const auto before_start = [](const Job& job) {
    expect::ForecastInput input = input_for(job);
    input.start_seconds = input.start_seconds_left = 0.25;
    return expect::forecast(input, built_in_profile());
  };
  const Expectation one = before_start({.size = kLarge, .device = Device::cpu()});
  EXPECT_EQ(chosen(one), Engine::cpu);
  EXPECT_THAT(one.reason, HasSubstr("CUDA takes 250 ms to start"));
  EXPECT_EQ(chosen(before_start({.size = kLarge, .count = 1000, .device = Device::cpu()})),
            Engine::cuda);
  EXPECT_EQ(chosen(before_start({.size = kLarge})), Engine::cuda);
}

TEST(Planner, HardwareIsChosenOnlyIfAllowedPresentAndFaster) {
  const std::string slow_kernels = "decode_sequential.cuda.sample 1e-9";
  Job job{.size = kFrame, .count = 64};
  EXPECT_NE(chosen(expected(job, slow_kernels)), Engine::hardware);
  job.exact = false;
  EXPECT_EQ(chosen(expected(job, slow_kernels)), Engine::hardware);
  EXPECT_EQ(chosen(expected(job)), Engine::cuda);
  expect::ForecastInput input = input_for(job);
  input.absent[Engine::hardware] = "there are no units";
  const Expectation without =
      expect::forecast(input, plan::with_changes(built_in_profile(), slow_kernels));
  EXPECT_NE(chosen(without), Engine::hardware);
  EXPECT_EQ(without.on(Engine::hardware).refusal, "there are no units");
}

TEST(Planner, OnlyUnsupportedFilesFallBackToTheCpu) {
  plan::PlanRequest request{{}, {}, {16, true}};
  request.buckets.add(expect::described({.size = kFrame}).decoding, 200);
  for (const FileKind kind : {FileKind::jpeg_progressive, FileKind::jpeg_arithmetic}) {
    request.buckets.add(expect::described({.size = kThumbnail, .kind = kind}).decoding);
  }
  EXPECT_THAT(plan::choose(request, {Engine::cpu, Engine::cuda}, built_in_profile()).engines,
              ElementsAre(Engine::cuda, Engine::cuda, Engine::cpu));
}

TEST(Planner, ALoadIsResizedWhereItIsDecoded) {
  const Job small{
      .operation = load, .size = kThumbnail, .result_size = {32, 32}, .device = Device::cpu()};
  EXPECT_EQ(expected(small).on(Engine::automatic).board_joules, std::nullopt);
  Job many = small;
  many.size = kFrame;
  many.count = 64;
  EXPECT_EQ(chosen(expected(many)), Engine::cuda);
  // Only the rows of the tensor are downloaded, and not the decoded pixels.
  EXPECT_LT(
      expected(many).on(Engine::cuda).seconds,
      expected({.size = kFrame, .count = 64, .device = Device::cpu()}).on(Engine::cuda).seconds /
          3);
}

Job random_job(Random& random) {
  const auto side = [&] { return 1 << random.between(0, 13); };
  Job job{.operation = static_cast<OperationKind>(
              random.between(0, static_cast<int>(ops::last_operation()))),
          .size = {side(), side()},
          .channels = random.between(1, 4),
          .count = side(),
          .kind = random.among({FileKind::jpeg_sequential, FileKind::jpeg_progressive,
                                FileKind::jpeg_lossless, FileKind::png}),
          .result_size = {side(), side()},
          .device = random.among({Device::cpu(), Device::cuda()}),
          .overlapped = random.one_in(2)};
  if (job.operation != download && random.one_in(2)) {
    job.memory = MemoryKind::pageable;
  }
  return job;
}

plan::Profile random_profile(Random& random, double spread) {
  plan::Profile profile = built_in_profile();
  for (const plan::Parameter& parameter : plan::parameters_of(profile)) {
    *parameter.value *= parameter.engine ? std::pow(spread, random.between(-100, 100) / 100.0) : 1;
  }
  return profile;
}

TEST(Planner, OnAnyMachineAutoIsNoSlowerThanAnEngineThatItMayUse) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    Random random(seed);
    const Job job = random_job(random);
    const Expectation expectation =
        expect::forecast(input_for(job, random.between(1, 64)), random_profile(random, 30));
    SCOPED_TRACE(to_string(expectation));
    const double seconds = expectation.on(Engine::automatic).seconds;
    EXPECT_TRUE(seconds > 0 && std::isfinite(seconds));
    for (const Engine engine : kEngines) {
      const Estimate& named = expectation.on(engine);
      if (named.refusal.empty() &&
          (engine == Engine::cuda || job.memory || job.operation <= encode)) {
        EXPECT_LE(seconds, named.seconds);
        EXPECT_GT(named.limit_seconds, 0);
      }
    }
  }
}

TEST(Planner, TheLimitIsThatOfTheBottleneck) {
  const Estimate copy =
      expected(
          {.operation = upload, .size = {1000, 1000}, .count = 100, .memory = MemoryKind::pinned},
          "up 1e-10")
          .on(Engine::cuda);
  EXPECT_EQ(copy.limit_bound, Bound::link);
  EXPECT_EQ(copy.bound, Bound::link);
  EXPECT_DOUBLE_EQ(copy.limit_seconds, 3e8 * 1e-10);
  const Estimate blur =
      expected({.operation = gaussian_blur, .size = {1000, 1000}, .count = 100}, "gpu_memory 1e-11")
          .on(Engine::cuda);
  EXPECT_EQ(blur.limit_bound, Bound::memory);
  EXPECT_EQ(blur.bound, Bound::memory);
  EXPECT_DOUBLE_EQ(blur.limit_seconds, 6e8 * 1e-11);
}

TEST(Fit, RecoversAProfileFromNoisyTimings) {
  Random random(7);
  plan::Profile truth = random_profile(random, 1.5);
  for (const plan::Parameter& parameter : plan::parameters_of(truth)) {
    *parameter.value *= parameter.engine == Engine::cuda ? 6 : 1;
    *parameter.value *= parameter.engine == Engine::cpu ? 0.5 : 1;
  }
  const auto timings = [&](int count, int noise_percent) {
    std::vector<plan::Timing> all;
    while (std::ssize(all) < count) {
      Job job = random_job(random);
      job.operation = random.among({decode, encode, resize});
      job.kind = FileKind::jpeg_sequential;
      const plan::PlanRequest request = expect::request_of(job, input_for(job).images, 16, true);
      const Engine engine = random.among({Engine::cpu, Engine::cuda});
      const double noise = 1 + random.between(-noise_percent, noise_percent) / 100.0;
      all.push_back(
          {request, engine, noise * plan::choose_named(request, engine, truth).cost.seconds});
    }
    return all;
  };
  plan::Profile profile = built_in_profile();
  EXPECT_LT(plan::fit(profile, timings(60, 10)), 0.08);
  int close_count = 0;
  for (const auto& [request, engine, seconds] : timings(100, 0)) {
    close_count +=
        std::abs(plan::choose_named(request, engine, profile).cost.seconds / seconds - 1) < 0.2 ? 1
                                                                                                : 0;
  }
  EXPECT_GE(close_count, 90);
  // The rates of a task that was not timed are scaled with the other rates of their engine.
  EXPECT_NEAR(profile.of(Engine::cuda, ops::blend::kBlend.task).sample /
                  built_in_profile().of(Engine::cuda, ops::blend::kBlend.task).sample,
              6, 2);
}

TEST(Judge, NamesTheLikeliestCause) {
  const plan::Profile profile = built_in_profile();
  const auto cause = [&](const Job& job, double seconds) {
    return expect::judge(input_for(job), profile, seconds, Engine::automatic).cause;
  };
  const Job frames{.size = kFrame, .count = 128};
  const Expectation expectation = expected(frames);
  const double expected_seconds = expectation.on(Engine::automatic).seconds;
  EXPECT_TRUE(
      expect::judge(input_for(frames), profile, 1.2 * expected_seconds, Engine::automatic).good);
  EXPECT_EQ(cause(frames, expected_seconds), Cause::none);
  EXPECT_EQ(cause(frames, expected_seconds + 0.3), Cause::start_up);
  EXPECT_EQ(cause(frames, 128 * expected({.size = kFrame}).on(Engine::cuda).seconds),
            Cause::small_batch);
  EXPECT_EQ(cause(frames, expectation.on(Engine::cpu).seconds), Cause::cpu_engine);
  EXPECT_EQ(cause(frames, expected_seconds / 1000), Cause::no_wait);
  EXPECT_EQ(cause(frames, 100), Cause::unknown);
  EXPECT_EQ(cause({.size = kThumbnail, .device = Device::cpu()}, 1e-8), Cause::no_wait);
  // One such image takes 42 microseconds on its own, and a plain copy carries 5 to 8 GB a second.
  EXPECT_EQ(
      cause({.operation = upload, .size = {321, 481}, .channels = 1, .count = 200}, 200 * 42e-6),
      Cause::small_transfers);
  EXPECT_EQ(cause({.operation = upload, .size = kLarge}, 25e6 / 6e9), Cause::pageable_memory);

  const Verdict single = expect::judge(input_for({.size = kFrame}), profile, 350e-6, Engine::cuda);
  EXPECT_TRUE(single.good);
  EXPECT_EQ(single.cause, Cause::small_batch);
  EXPECT_THAT(thrown_by([&] { cause(frames, 0); }), HasSubstr("a measured time cannot be 0"));
}

TEST(ProfileText, RoundTripsAndRejectsInvalidLines) {
  Random random(1);
  const std::string text = plan::to_text(random_profile(random, 10));
  EXPECT_NE(text, plan::to_text(built_in_profile()));
  EXPECT_EQ(plan::to_text(plan::with_changes(built_in_profile(), text)), text);
  for (const char* line :
       {"wait", "wait 0", "wait -1", "wait nan", "wait 1e999", "wait 1 2", "weight 1"}) {
    EXPECT_THAT(thrown_by([&] { plan::with_changes(built_in_profile(), line); }),
                HasSubstr("is no parameter"))
        << line;
  }
}

TEST(Wording, TimesHaveThreeDigitsAndAUnit) {
  for (const auto& [seconds, text] : {std::pair(26e-3, "26.0 ms"),
                                      {0.99951, "1.00 s"},
                                      {123.4e-6, "123 µs"},
                                      {4000, "4000 s"},
                                      {2e-7, "0.20 µs"}}) {
    EXPECT_EQ(expect::duration_text(seconds), text);
  }
}

}  // namespace
}  // namespace pixrush::test::planning
