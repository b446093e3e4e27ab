// Tests concurrent calls of every kind on one context, mainly for ThreadSanitizer.
#include <gmock/gmock.h>

#include <thread>

#include "gpu/driver/stream.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&work, index] { EXPECT_EQ(thrown_by([&] { work(index); }), ""); });
  }
}

TEST(Concurrency, ThreadsOnTheirOwnStreamsShareAContextAndAnImage) {
  const std::vector files = {make_jpeg({.width = 24, .height = 16}),
                             make_jpeg({.width = 16, .height = 16, .arithmetic = true}),
                             make_png({.width = 12, .height = 9, .bits = 16})};
  const Pixels expected = libjpeg_pixels(files[0]);
  Context context({.threads = 3});
  const Batch common = context.decode(sources_of(files));
  on_threads(4, [&](int index) {
    const gpu::OwnedStream first;
    const gpu::OwnedStream second;
    for (int round = 0; round < 3 * thoroughness(); ++round) {
      const Batch per_thread =
          context.submit_decode(sources_of(files), {.stream = first.get()}).get();
      if (index == 0) {
        per_thread[0].share_across_streams();
        context.release_memory();
      }
      for (const Batch* batch : {&per_thread, &common}) {
        const Batch copy = context.convert_color(*batch, Mode::rgb, {.stream = second.get()});
        const EncodedBatch encoded = context.encode(copy[0], Format::png, {.stream = second.get()});
        const Image decoded =
            context.decode(Source::memory(encoded[0].bytes()), {.device = Device::cpu()});
        EXPECT_TRUE(same(pixels_of(decoded), expected));
      }
    }
  });
}

TEST(Concurrency, ThreadsThatShareALoaderGetEachBatchOnce) {
  std::vector files(24, make_jpeg({.width = 16, .height = 16}));
  files[5] = files[14] = File(9, 0xFF);
  Context context({.threads = 3});
  Loader loader(context, sources_of(files),
                {.batch_size = 2, .load = {.width = 4, .height = 4}, .on_error = OnError::replace});
  std::array<std::atomic<int>, 24> seen{};
  on_threads(3, [&](int /*index*/) {
    for (int step = 0; step < 4; ++step) {
      if (const std::optional<LoaderBatch> batch = loader.next()) {
        EXPECT_THAT(batch->valid, testing::Each(true));
        ++seen.at(batch->failed.empty() ? batch->indices[0] : batch->failed[0] / 2 * 2);
      }
      EXPECT_EQ(loader.state().epoch, 0);
    }
  });
  for (size_t first = 0; first < seen.size(); first += 2) {
    EXPECT_EQ(seen.at(first), 1) << first;
  }
}

}  // namespace
}  // namespace pixrush::test
