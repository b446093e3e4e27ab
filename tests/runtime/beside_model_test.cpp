// Tests that calls and loaders do not invalidate a model's stream captures.
#include <gmock/gmock.h>

#include <thread>

#include "gpu/driver/stream.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/png_kinds.hpp"
#include "support/profile.hpp"

namespace pixrush::test {
namespace {

// Runs `work` on a new thread while this thread captures a stream in the global mode. Returns the
// message of the error that ending the capture throws, if there is one.
std::string capture_error_during(const std::function<void()>& work) {
  const gpu::OwnedStream model;
  return thrown_by([&] { capture(model.get(), [&] { std::thread(work).join(); }); });
}

TEST(Capture, SurvivesAnotherThreadsFirstCalls) {
  const std::vector files = {make_jpeg({}), make_png({})};
  const gpu::OwnedStream stream;
  Context context;
  const auto work = [&] {
    const Batch batch =
        context.decode(sources_of(files), {.engine = Engine::cuda, .stream = stream.get()});
    const Batch small = context.pyr_down(batch, {.stream = stream.get()});
    EXPECT_TRUE(context.encode(small, Format::png, {.stream = stream.get()}).errors().empty());
    EXPECT_TRUE(context.download(small, {.stream = stream.get()}).errors().empty());
  };
  EXPECT_EQ(capture_error_during([&] { EXPECT_EQ(thrown_by(work), ""); }), "");
}

// Enough shared memory is dropped to need a device-wide event, which the loader's threads must not
// record.
TEST(Capture, SurvivesAPrefetchingLoader) {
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
    const auto while_prefetching = [&] {
      exported.reset();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    };
    EXPECT_EQ(thrown_by([&] { capture(model.get(), while_prefetching); }), "");
  }
}

TEST(Capture, DoesNotStopAContextFromBorrowingTheGpu) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  const File file = make_jpeg({});
  Context context({.device = Device::cpu(), .borrow_gpu = true});
  const auto engine = [&] { return decode_one(context, file)[0].engine(); };
  ASSERT_EQ(engine(), Engine::cuda);
  EXPECT_EQ(capture_error_during([&] { EXPECT_EQ(engine(), Engine::cuda); }), "");
  EXPECT_EQ(engine(), Engine::cuda);
}

TEST(Capture, AFailedDeviceWaitFreesNoMemory) {
  const File file = make_jpeg({});
  Context context;
  context.decode(Source::memory(file)).share_across_streams();
  const size_t held = context.memory_use().output_bytes;
  const auto release = [&] {
    EXPECT_THAT(thrown_by([&] { context.release_memory(); }), testing::StartsWith("device"));
  };
  EXPECT_NE(capture_error_during(release), "");
  EXPECT_EQ(context.memory_use().output_bytes, held);
  context.release_memory();
  EXPECT_EQ(context.memory_use().output_bytes, 0);
}

}  // namespace
}  // namespace pixrush::test
