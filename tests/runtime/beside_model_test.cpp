// That calls and loaders leave a model's stream captures alone.
#include <gmock/gmock.h>

#include <thread>

#include "gpu/driver/stream.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/png_kinds.hpp"
#include "support/profile.hpp"

namespace pixrush::test {
namespace {

// Runs `work` on a thread of its own while this one captures a stream in the global mode. Returns
// what ending the capture throws.
std::string failure_of_capture_beside(const std::function<void()>& work) {
  const gpu::OwnedStream model;
  return thrown_by([&] { capture(model.get(), [&] { std::thread(work).join(); }); });
}

TEST(Capture, SurvivesAnotherThreadsFirstCalls) {
  const std::vector files = {make_jpeg({}), make_png({})};
  const gpu::OwnedStream own;
  Context context;
  const auto work = [&] {
    const Batch batch =
        context.decode(sources_of(files), {.engine = Engine::cuda, .stream = own.get()});
    const Batch small = context.pyr_down(batch, {.stream = own.get()});
    EXPECT_TRUE(context.encode(small, Format::png, {.stream = own.get()}).errors().empty());
    EXPECT_TRUE(context.download(small, {.stream = own.get()}).errors().empty());
  };
  EXPECT_EQ(failure_of_capture_beside([&] { EXPECT_EQ(thrown_by(work), ""); }), "");
}

// The batches that are dropped are enough for an event for the whole GPU, which must not come from
// the loader's threads.
TEST(Capture, SurvivesALoaderThatReadsAhead) {
  const std::vector files(6, make_jpeg({}));
  Context context;
  Loader loader(context, sources_of(files),
                {.batch_size = 2, .load = {.width = 4, .height = 4, .engine = Engine::cuda}});
  File black(40 * kMiB);
  const gpu::OwnedStream model;
  for (int step = 0; step < 3; ++step) {
    std::optional<Image> exported = context.upload(ImageView{black.data(), 1 << 20, 40, 1})[0];
    exported->share_across_streams();
    EXPECT_TRUE(loader.next().has_value());
    const auto while_it_reads = [&] {
      exported.reset();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    };
    EXPECT_EQ(thrown_by([&] { capture(model.get(), while_it_reads); }), "");
  }
}

TEST(Capture, DoesNotEndTheBorrowingOfTheGpu) {
  const Machine machine("start_up 1e-9\n*.cpu.image 1");
  const File file = make_jpeg({});
  Context context({.device = Device::cpu(), .borrow_gpu = true});
  const auto engine = [&] { return decode_one(context, file)[0].engine(); };
  ASSERT_EQ(engine(), Engine::cuda);
  EXPECT_EQ(failure_of_capture_beside([&] { EXPECT_EQ(engine(), Engine::cuda); }), "");
  EXPECT_EQ(engine(), Engine::cuda);
}

TEST(Capture, AWaitThatItMakesFailFreesNothing) {
  const File file = make_jpeg({});
  Context context;
  context.decode(Source::memory(file)).share_across_streams();
  const size_t held = context.memory_use().output_bytes;
  const auto release = [&] {
    EXPECT_THAT(thrown_by([&] { context.release_memory(); }), testing::StartsWith("device"));
  };
  EXPECT_NE(failure_of_capture_beside(release), "");
  EXPECT_EQ(context.memory_use().output_bytes, held);
  context.release_memory();
  EXPECT_EQ(context.memory_use().output_bytes, 0);
}

}  // namespace
}  // namespace pixrush::test
