// Tests that calls use the engines that the planner predicts, and that a calibration is cached.
#include <gmock/gmock.h>

#include <fstream>

#include "core/file.hpp"
#include "expect/timed_job.hpp"
#include "ops/registry.hpp"
#include "runtime/profile_cache.hpp"
#include "support/c_structs.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"
#include "support/profile.hpp"
#include "support/samples.hpp"

namespace pixrush::test::expecting {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using enum OperationKind;

TEST(Auto, ASplitDecodeUsesThePredictedEngines) {
  const ScopedProfile machine("start_up 1e-9\ndecode_sequential.cpu.image 1");
  std::vector<File> files{make_jpeg({}), make_jpeg({.progressive = true}),
                          make_jpeg({.arithmetic = true}), make_jpeg({.width = 33})};
  for (const int threads : {1, 3}) {
    for (const Device device : {Device::cuda(), Device::cpu()}) {
      Context context({.threads = threads});
      const Expectation expectation =
          context.expect({.files = sources_of(files), .device = device});
      EXPECT_THAT(expectation.choices,
                  ElementsAre(Engine::cuda, Engine::cuda, Engine::cpu, Engine::cuda));
      EXPECT_THAT(expectation.reason, HasSubstr("split, 1 to cpu and 3 to cuda"));
      EXPECT_EQ(expectation.on(Engine::cuda).refusal, "it does not take 1 of the 4 files");
      const Batch batch = context.decode(sources_of(files), {.device = device});
      for (size_t i = 0; i < files.size(); ++i) {
        EXPECT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i])));
        EXPECT_EQ(batch[i].engine(), expectation.choices[i]);
      }
    }
  }
}

TEST(Auto, ASplitEncodeGivesTheSameFiles) {
  const ScopedProfile machine("start_up 1e-9\nencode_sequential.cpu.image 1");
  Random random(1);
  const Samples supported = noise(random, 96, 64, 3, DType::uint8);
  // The kernels do not composite alpha of fewer than 8 bits.
  File shallow(size_t{4} * 4 * 4, 9);
  const Image unsupported(
      {{shallow.data(), 4, 4, 4}, Mode::rgba, 4, Device::cpu(), Engine::cpu, {}}, nullptr);
  ImageList images;
  images.add(unsupported);
  images.add(supported.view());
  Context context({.threads = 2});
  const EncodedBatch files = context.encode(images, Format::jpeg);
  const EncodedBatch expected = context.encode(images, Format::jpeg, {.engine = Engine::cpu});
  for (size_t i = 0; i < images.size(); ++i) {
    EXPECT_EQ(files[i].engine(), i == 0 ? Engine::cpu : Engine::cuda);
    EXPECT_TRUE(std::ranges::equal(files[i].bytes(), expected[i].bytes()));
  }
}

TEST(Auto, WorkOnTheHostBorrowsTheGpuOnlyIfAllowed) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  const File file = make_jpeg({});
  const Source source = Source::memory(file);
  Context cpu_context({.device = Device::cpu()});
  const Image pixels = cpu_context.decode(source);
  const Samples blurred(cpu_context.gaussian_blur(pixels, {{.size = 5}})[0]);
  const LoadOptions small{.width = 9, .height = 7, .device = Device::cpu()};
  const std::vector<float> loaded = cpu_context.load({&source, 1}, small).tensor.to_vector<float>();
  EXPECT_EQ(pixels.engine(), Engine::cpu);
  for (const ContextOptions& options :
       {ContextOptions{}, ContextOptions{.device = Device::cpu(), .borrow_gpu = true}}) {
    Context context(options);
    const Image decoded = context.decode(source, {.device = Device::cpu()});
    const Image filtered = context.gaussian_blur(pixels, {{.size = 5}})[0];
    const Tensor tensor = context.load({&source, 1}, small).tensor;
    EXPECT_THAT((std::vector{decoded.engine(), filtered.engine(), tensor.engine(),
                             context.encode(pixels, Format::png)[0].engine()}),
                Each(Engine::cuda));
    EXPECT_THAT((std::vector{decoded.device(), filtered.device(), tensor.device()}),
                Each(Device::cpu()));
    EXPECT_TRUE(within(Samples(decoded), Samples(pixels)));
    EXPECT_TRUE(within(Samples(filtered), blurred));
    EXPECT_EQ(tensor.to_vector<float>(), loaded);
    EXPECT_GT(context.memory_use().workspace_bytes, 0);
    context.release_memory();
    EXPECT_EQ(context.memory_use().workspace_bytes, 0);
  }
}

TEST(Auto, ATrackerOnHostFramesGivesTheSameTracksOnTheGpu) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  Context context;
  Tracker tracker(context, {.corners = {20}});
  Tracker reference(context, {.corners = {20}});
  for (const int left : {0, 1, 3}) {
    bench::Canvas scene = bench::landscape(80, 48, 1);
    ImageView frame = scene.view();
    frame.data = scene.at(left, 0);
    frame.width = 64;
    const Tracks tracks = tracker.update(frame);
    EXPECT_EQ(tracks.points.engine(), Engine::cuda);
    EXPECT_THAT(tracks.to_vector(),
                testing::AllOf(testing::SizeIs(testing::Gt(0)),
                               reference.update(frame, {.engine = Engine::cpu}).to_vector()));
  }
}

TEST(Auto, AnOperatorThatExceedsTheWorkspaceRunsOnTheCpu) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  bench::Canvas picture = bench::landscape(200, 150, 1);
  Context context({.workspace_bytes = 16 << 10});
  EXPECT_THAT(thrown_by([&] { context.corners(picture.view(), {}, {.engine = Engine::cuda}); }),
              HasSubstr("too_large"));
  EXPECT_EQ(context.corners(picture.view()).points.engine(), Engine::cpu);
}

TEST(Auto, AResultOfTheCpuEngineIsUploaded) {
  const ScopedProfile machine("*.cuda.call 1");
  const File file = make_jpeg({});
  Context context;
  const Image image = context.decode(Source::memory(file));
  const Image half = context.pyr_down(image.copy(Device::cpu()), {.device = Device::cuda()})[0];
  const Tensor tensor = context.load(sources_of({&file, 1}), {.width = 9, .height = 7}).tensor;
  EXPECT_THAT((std::vector{image.engine(), half.engine(), tensor.engine()}), Each(Engine::cpu));
  EXPECT_THAT((std::vector{image.device(), half.device(), tensor.device()}),
              Each(context.device()));
  EXPECT_TRUE(within(Samples(half), Samples(context.pyr_down(image)[0])));
  EXPECT_EQ(tensor.to_vector<float>(),
            context.load(sources_of({&file, 1}), {.width = 9, .height = 7, .engine = Engine::cuda})
                .tensor.to_vector<float>());
}

TEST(Expect, EveryOperationCanBePredictedAndTimed) {
  const ScopedProfile machine("");
  const File file = make_jpeg({.width = 40, .height = 24});
  Context context;
  for (int number = 0; number <= static_cast<int>(ops::last_operation()); ++number) {
    const Job job{.operation = static_cast<OperationKind>(number),
                  .files = {Source::memory(file)},
                  .count = 2,
                  .result_size = {8, 8},
                  .kernel_size = 3,
                  .points = 4};
    const Expectation expectation = context.expect(job);
    EXPECT_EQ(expectation.on(Engine::cuda).refusal, "");
    EXPECT_GT(expectation.on(Engine::cuda).board_joules, 0);
    EXPECT_EQ(expectation.on(Engine::cpu).board_joules, std::nullopt);
    EXPECT_GT(expect::TimedJob(context, job).seconds(Engine::cuda), 0) << to_string(job.operation);
  }
}

TEST(Expect, EachStepOfAChainTakesThePreviousResult) {
  const ScopedProfile machine("");
  Context context;
  const std::vector<Job> chain{{.size = {3840, 2160}, .count = 4},
                               {.operation = resize, .result_size = {640, 360}},
                               {encode}};
  const FrameBudget budget = context.frame_budget(chain, 100);
  ASSERT_EQ(budget.steps.size(), 3);
  EXPECT_EQ(budget.steps[2].seconds,
            context.expect({.operation = encode, .size = {640, 360}, .count = 4})
                .on(Engine::automatic)
                .seconds);
  EXPECT_DOUBLE_EQ(budget.steps[0].share + budget.steps[1].share + budget.steps[2].share,
                   100 * budget.seconds);
  EXPECT_EQ(budget.steps[0].engine, Engine::cuda);
  EXPECT_TRUE(budget.fits);
  EXPECT_FALSE(context.frame_budget(chain, 1.01 / budget.seconds).fits);
}

TEST(Expect, ReportsWhyAJobIsInvalid) {
  Context context({.device = Device::cpu()});
  const File not_an_image{1, 2, 3};
  for (const auto& [job, cause] : std::initializer_list<std::pair<Job, const char*>>{
           {{}, "needs files or a size"},
           {{.size = {5, -1}}, "the height is -1"},
           {{.size = {5, 5}, .count = 0}, "at least one image"},
           {{.operation = resize, .size = {5, 5}}, "resize needs the size of its result"},
           {{.size = {5, 5}, .memory = MemoryKind::device}, "decode reads the host's memory"},
           {{.size = {5, 5}, .device = Device::cuda()}, "made for the CPU alone"},
           {{.size = {100'000, 100'000}}, "too_large"},
           {{.operation = encode, .size = {5, 5}, .dtype = DType::float32}, "float32"},
           {{.operation = upload, .size = {5, 5}}, "made for the CPU alone"},
           {{.files = {Source::memory(not_an_image, "junk")}}, "not_an_image"}}) {
    EXPECT_THAT(thrown_by([&] { context.expect(job); }), HasSubstr(cause));
  }
  EXPECT_EQ(context.expect({.size = {5, 5}}).on(Engine::cuda).refusal,
            "this context is for the CPU alone");
}

TEST(Calibration, ACacheThatIsStaleOrDamagedIsIgnored) {
  const ScopedProfile machine;
  plan::Profile profile = built_in_profile();
  profile.wait = 0.125;
  EXPECT_FALSE(load_profile("a GPU").is_calibrated);
  store_profile(profile, "a GPU");
  EXPECT_EQ(load_profile("a GPU").wait, 0.125);
  EXPECT_TRUE(load_profile("a GPU").is_calibrated);
  EXPECT_FALSE(load_profile("another").is_calibrated);

  const std::filesystem::path path = profile_path("a GPU");
  const std::string valid(as_text(read_file(path)));
  const auto changed = [&](const std::string& part, const std::string& other) {
    return std::string(valid).replace(valid.find(part), part.size(), other);
  };
  for (const std::string& text :
       {changed(std::string(version()), "0.0.1"), changed("model ", "model 1"),
        changed("a GPU", "b GPU"), changed("0.125", "0.126"), valid.substr(0, valid.size() / 2),
        std::string(), std::string(9999, '\0')}) {
    std::ofstream(path) << text;
    const plan::Profile loaded = load_profile("a GPU");
    EXPECT_FALSE(loaded.is_calibrated);
    EXPECT_EQ(loaded.wait, built_in_profile().wait);
  }
}

TEST(Calibration, AppliesToThisContextAndLaterOnes) {
  if (is_emulated()) {
    GTEST_SKIP() << "the emulator is too slow for it; the command's tests calibrate the CPU";
  }
  const ScopedProfile machine;
  Context context;
  const Job job{.size = {1920, 1080}, .count = 16};
  EXPECT_FALSE(context.expect(job).calibrated);
  EXPECT_TRUE(std::filesystem::exists(context.calibrate().path));
  const Expectation later = Context().expect(job);
  EXPECT_TRUE(later.calibrated);
  EXPECT_NEAR(later.on(Engine::cuda).seconds / context.expect(job).on(Engine::cuda).seconds, 1,
              1e-4);
  EXPECT_TRUE(Context({.device = Device::cpu()}).expect(job).calibrated);
}

TEST(Calibration, ThroughTheCInterface) {
  if (is_emulated()) {
    GTEST_SKIP() << "the emulator is too slow for it";
  }
  const ScopedProfile machine;
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  auto calibration = sized<pixrush_calibration>();
  ASSERT_EQ(pixrush_calibrate(context, &calibration, nullptr), PIXRUSH_OK);
  pixrush_context_free(context);
  EXPECT_GT(calibration.seconds, 0);
  EXPECT_TRUE(Context().expect({.size = {5, 5}}).calibrated);
  EXPECT_TRUE(std::filesystem::remove(calibration.path));
  EXPECT_FALSE(Context().expect({.size = {5, 5}}).calibrated);
}

TEST(Expect, ThroughTheCInterface) {
  const ScopedProfile machine("");
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  const File file = make_jpeg({.arithmetic = true});
  const pixrush_source source = source_of(file);
  std::array<pixrush_job, 2> jobs{};
  jobs[0].size = jobs[1].size = sizeof(pixrush_job);
  jobs[0].files = &source;
  jobs[0].file_count = 1;
  jobs[1].operation = PIXRUSH_OPERATION_GAUSSIAN_BLUR;
  const Estimate expected = Context().expect({.files = {Source::memory(file)}}).on(Engine::cpu);

  pixrush_expectation* expectation = nullptr;
  ASSERT_EQ(pixrush_expect(context, jobs.data(), &expectation, nullptr), PIXRUSH_OK);
  pixrush_estimate estimate{};
  estimate.size = sizeof estimate;
  ASSERT_EQ(pixrush_expectation_estimate(expectation, PIXRUSH_ENGINE_CPU, &estimate, nullptr),
            PIXRUSH_OK);
  EXPECT_EQ(estimate.seconds, expected.seconds);
  EXPECT_TRUE(std::isnan(estimate.board_joules));
  pixrush_decision decision{};
  decision.size = sizeof decision;
  ASSERT_EQ(pixrush_expectation_decision(expectation, &decision, nullptr), PIXRUSH_OK);
  EXPECT_THAT(decision.reason, HasSubstr("as for cuda, it does not take such files"));
  EXPECT_THAT(std::vector(decision.choices, decision.choices + decision.choice_count),
              ElementsAre(PIXRUSH_ENGINE_CPU));
  pixrush_expectation_free(expectation);

  pixrush_verdict verdict{};
  verdict.size = sizeof verdict;
  ASSERT_EQ(pixrush_judge(context, jobs.data(), 0.3, PIXRUSH_ENGINE_AUTO, &verdict, nullptr),
            PIXRUSH_OK);
  EXPECT_EQ(verdict.cause, PIXRUSH_CAUSE_START_UP);
  EXPECT_THAT(verdict.advice, HasSubstr("300 ms against"));
  std::array<pixrush_budget_step, 2> steps{};
  steps[0].size = sizeof(pixrush_budget_step);
  ASSERT_EQ(pixrush_frame_budget(context, jobs.data(), 2, 50, steps.data(), nullptr), PIXRUSH_OK);
  EXPECT_DOUBLE_EQ(steps[0].share, 50 * expected.seconds);
  EXPECT_EQ(steps[1].engine, PIXRUSH_ENGINE_CUDA);
  jobs[0].operation = 99;
  EXPECT_EQ(pixrush_expect(context, jobs.data(), &expectation, nullptr),
            PIXRUSH_ERROR_INVALID_ARGUMENT);
  pixrush_context_free(context);
}

}  // namespace
}  // namespace pixrush::test::expecting
