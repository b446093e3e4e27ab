// Tests conditions that only the emulator can produce on demand: a stream that a model keeps busy,
// a GPU that is nearly full, and a GPU that is too old.
#include <gmock/gmock.h>

#include "emulator/emulator.hpp"
#include "gpu/driver/stream.hpp"
#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"
#include "support/png_kinds.hpp"
#include "support/profile.hpp"
#include "support/samples.hpp"

namespace pixrush::test {
namespace {

using testing::HasSubstr;

// Changes the emulator's settings for a scope.
class ScopedSetting {
 public:
  template <class T>
  ScopedSetting(T emulator::Settings::* field, std::type_identity_t<T> value) {
    emulator::settings().*field = value;
  }
  ScopedSetting(const ScopedSetting&) = delete;
  ScopedSetting& operator=(const ScopedSetting&) = delete;
  ~ScopedSetting() { emulator::settings() = before_; }

 private:
  emulator::Settings before_ = emulator::settings();
};

// An emulated stream runs only when something waits for it.
class BusyModel : public testing::Test {
 protected:
  // Destroying the context would run the remaining work after its memory has become inaccessible.
  void TearDown() override { gpu::driver::synchronize_device(); }

  void start_model(Stream stream) {
    emulator::enqueue(stream, [ran = ran_] { *ran = true; });
  }
  [[nodiscard]] bool was_waited_for() const { return *ran_; }

  // The batch grows with each step, so that all pools grow.
  Batch upload_step(int step, Stream stream) {
    pixels_.resize(size_t{kWidth} * (step + 1));
    return context_.upload(ImageView{pixels_.data(), kWidth, step + 1, 1}, {.stream = stream});
  }

  static constexpr int kWidth = 3 << 20;
  std::shared_ptr<bool> ran_ = std::make_shared<bool>(false);
  File pixels_;
  gpu::OwnedStream model_;
  gpu::OwnedStream first_;
  gpu::OwnedStream second_;
  Context context_{{.workspace_bytes = 100 * kMiB}};
};

TEST_F(BusyModel, IsNotWaitedForByCallsOnTwoOtherStreams) {
  const File file = make_jpeg({});
  start_model(model_.get());
  for (int step = 0; step < 12; ++step) {
    upload_step(step, first_.get());
    context_.pyr_down(decode_one(context_, file, {.stream = first_.get()}),
                      {.stream = second_.get()});
  }
  EXPECT_FALSE(was_waited_for());
}

TEST_F(BusyModel, IsWaitedForOnTheSameStreamOnlyIfTheCallerSuppliesTheOutput) {
  const File file = make_jpeg({});
  const Buffer out(gpu::MemoryKind::device, 64 * 48 * 3, 0);
  start_model(model_.get());
  for (const Engine engine : kEngines) {
    decode_one(context_, file, {.engine = engine, .stream = model_.get()});
    context_.load(sources_of({&file, 1}),
                  {.width = 4, .height = 4, .engine = engine, .stream = model_.get()});
  }
  upload_step(0, model_.get());
  EXPECT_FALSE(was_waited_for());
  decode_one(context_, file, {.stream = model_.get(), .out = {{out.data(), 64, 48, 3}}});
  EXPECT_TRUE(was_waited_for());
}

TEST_F(BusyModel, IsWaitedForOnlyWhenPendingFreesReachTheirLimit) {
  start_model(model_.get());
  size_t dropped_bytes = 0;
  while (!was_waited_for() && dropped_bytes < 200 * kMiB) {
    upload_step(1, first_.get())[0].share_across_streams();
    dropped_bytes += pixels_.size();
  }
  EXPECT_GT(dropped_bytes, 100 * kMiB);
  EXPECT_LT(context_.memory_use().output_bytes, 150 * kMiB);
  EXPECT_TRUE(was_waited_for());
}

TEST_F(BusyModel, AnImageIsNotReusedWhileAnOperatorOnAnotherStreamReadsIt) {
  const File file = make_jpeg({});
  const File different = make_jpeg({.content = Content::noise});
  const Batch copy = context_.convert_color(decode_one(context_, file, {.stream = first_.get()}),
                                            Mode::rgb, {.stream = second_.get()});
  for (int i = 0; i < 3; ++i) {
    decode_one(context_, different, {.stream = first_.get()});
  }
  EXPECT_TRUE(same(pixels_of(copy[0].copy(Device::cpu(), second_.get())), libjpeg_pixels(file)));
}

TEST(NearlyFullGpu, CallsSplitIntoSmallerSubBatches) {
  std::vector<File> files(24);
  for (unsigned i = 0; i < files.size(); ++i) {
    files[i] =
        i % 4 == 0 ? make_png({.width = 64, .height = 48, .seed = i}) : make_jpeg({.seed = i});
  }
  const auto work = [&](Context& context) {
    const auto rows =
        context.load(sources_of(files), {.width = 16, .height = 16, .engine = Engine::cuda})
            .tensor.to_vector<float>();
    const Batch batch = context.decode(sources_of(files), {.engine = Engine::cuda});
    const EncodedBatch encoded = context.encode(batch, Format::png, {.engine = Engine::cuda});
    const Batch small = context.resize(batch, {.width = 8, .height = 40});
    std::vector<File> results;
    for (size_t i = 0; i < files.size(); ++i) {
      results.emplace_back(encoded[i].bytes().begin(), encoded[i].bytes().end());
      const std::vector<u16> samples = pixels_of(small[i]).samples;
      results.emplace_back(samples.begin(), samples.end());
    }
    return std::pair(rows, results);
  };
  Context unlimited;
  const auto expected = work(unlimited);
  unlimited.release_memory();
  // The decoded batch takes 216 KiB of this memory.
  const ScopedSetting full(&emulator::Settings::device_bytes, 330 << 10);
  Context context;
  EXPECT_EQ(work(context), expected);
}

TEST(NearlyFullGpu, ALoaderReclaimsTheBatchesThatWereExported) {
  const std::vector files(24, make_jpeg({.width = 8, .height = 8}));
  // A batch takes 96 KiB.
  const ScopedSetting full(&emulator::Settings::device_bytes, 400 << 10);
  Context context;
  Loader loader(context, sources_of(files),
                {.batch_size = 2, .load = {.width = 64, .height = 64}, .prefetch = 0});
  size_t batches = 0;
  for (; const std::optional<LoaderBatch> batch = loader.next(); ++batches) {
    batch->tensor.share_across_streams();
  }
  EXPECT_EQ(batches, 12);
}

TEST(OldGpu, IsSkippedByDefaultAndAnErrorIfRequested) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  const ScopedSetting old(&emulator::Settings::compute_capability, 75);
  const File file = make_jpeg({});
  EXPECT_EQ(find_gpus().count, 0);
  Context context;
  EXPECT_EQ(context.device(), Device::cpu());
  EXPECT_THAT(context.gpu_problem(), HasSubstr("compute capability 7.5"));
  Context borrowing({.device = Device::cpu(), .borrow_gpu = true});
  EXPECT_EQ(decode_one(borrowing, file)[0].engine(), Engine::cpu);
  EXPECT_THAT(thrown_by([] { const Context named({.device = Device::cuda()}); }),
              HasSubstr("rebuild it with 75"));
}

// A table of jobs or a copy of the channels would each take one more launch.
TEST(Launches, AnArrayInEitherLayoutIsConvertedByOneLaunch) {
  Random random(1);
  Context context;
  const std::vector<Samples> images(20, noise(random, 30, 7, 3, DType::uint8));
  for (const bool is_planar : {false, true}) {
    const ArrayOnGpu in(images, {is_planar});
    const ArrayOnGpu out(images, {is_planar});
    const auto convert = [&] {
      context.convert_color(in.views(), Mode::bgr, {.out = out.views()});
      gpu::driver::synchronize_device();
    };
    convert();
    const size_t launches = emulator::counters().launches;
    convert();
    EXPECT_EQ(emulator::counters().launches, launches + 1);
  }
}

}  // namespace
}  // namespace pixrush::test
