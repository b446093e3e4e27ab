// Tests a GPU whose memory is full, and a context that runs for a long time.
#include <gmock/gmock.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <iostream>
#include <thread>

#include "core/fail.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"
#include "support/agreement.hpp"
#include "support/jpeg_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

// Allocates all of the GPU's memory except about `free_bytes`.
std::vector<gpu::Allocation> fill_gpu(size_t free_bytes) {
  const gpu::Allocation reserved = gpu::allocate(gpu::MemoryKind::device, free_bytes);
  std::vector<gpu::Allocation> allocations;
  for (size_t bytes = 16384 * kMiB; bytes >= 2 * kMiB; bytes /= 2) {
    while (gpu::Allocation more = gpu::try_allocate(gpu::MemoryKind::device, bytes)) {
      allocations.push_back(std::move(more));
    }
  }
  return allocations;
}

TEST(Stress, AContextRecoversAfterTheGpuWasFull) {
  const std::vector pair = {make_jpeg({.width = 1920, .height = 1080}),
                            make_png({.width = 1920, .height = 1080})};
  std::vector<Source> many;
  while (many.size() < 100) {
    many.push_back(Source::memory(pair[many.size() % 2]));
  }
  Context context;
  const Batch expected =
      context.decode(sources_of(pair), {.device = Device::cpu(), .engine = Engine::cpu});
  const auto work = [&](std::span<const Source> sources) {
    const Batch batch = context.submit_decode(sources, {.engine = Engine::cuda}).get();
    EXPECT_TRUE(batch.errors().empty());
    EXPECT_TRUE(agrees(batch, expected, 0) && agrees(batch, expected, 1));
    EXPECT_TRUE(context.encode(batch, Format::png, {.engine = Engine::cuda}).errors().empty());
    EXPECT_TRUE(context.load(sources, {.width = 224, .height = 224}).errors.empty());
  };
  work(many);  // CUDA loads each kernel at its first launch, and that takes memory too.
  // The free memory is too small first for the result, and then for the result and the workspace.
  for (const size_t free_mib : {200, 500, 640, 700}) {
    context.release_memory();
    const std::vector<gpu::Allocation> allocations = fill_gpu(free_mib * kMiB);
    EXPECT_THAT(thrown_by([&] { work(many); }), testing::StartsWith("out_of_memory")) << free_mib;
    EXPECT_EQ(thrown_by([&] { work(std::span(many).first(2)); }), "") << free_mib;
  }
  EXPECT_THAT(thrown_by([&] { context.allocate_pinned(size_t{1} << 58); }),
              testing::StartsWith("out_of_memory"));
  work(many);
}

size_t resident_bytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(Stress, EightThreadsDecodeAMillionImagesInConstantMemory) {
  constexpr size_t kImages = 1'000'000;
  Random random(1);
  std::vector<File> files(400);
  for (File& file : files) {
    const int width = random.between(1, random.among({100, 500, 1400}));
    const int height = random.between(1, 700);
    file = random.one_in(8)
               ? make_png({.width = width, .height = height})
               : make_jpeg({.width = width, .height = height, .progressive = random.one_in(8)});
  }
  const std::vector<Source> sources = sources_of(files);
  Context context;
  const Batch expected = context.decode(sources, {.device = Device::cpu(), .engine = Engine::cpu});

  std::atomic<size_t> done = 0;
  const auto work_until = [&](size_t end, unsigned seed) {
    Random thread_random(seed);
    const gpu::OwnedStream owned_stream;
    while (done < end) {
      const size_t count =
          thread_random.among({1, thread_random.between(1, 20), thread_random.between(1, 128)});
      const size_t first = thread_random.bits() % (sources.size() - count);
      const auto some = std::span(sources).subspan(first, count);
      const DecodeOptions options{.stream = thread_random.one_in(2) ? owned_stream.get() : nullptr};
      const Batch batch = thread_random.one_in(2) ? context.decode(some, options)
                                                  : context.submit_decode(some, options).get();
      ASSERT_TRUE(batch.errors().empty());
      if (thread_random.one_in(3)) {
        batch[0].share_across_streams();
      }
      const size_t checked = thread_random.bits() % count;
      ASSERT_TRUE(agrees(Batch({batch[checked]}, {}), Batch({expected[first + checked]}, {}), 0));
      done += count;
    }
  };
  std::vector<std::array<size_t, 4>> uses;
  for (unsigned quarter = 1; quarter <= 4; ++quarter) {
    std::vector<std::jthread> threads;
    while (threads.size() < 8) {
      threads.emplace_back(work_until, kImages * quarter / 4, 8 * quarter + threads.size());
    }
    threads.clear();
    const MemoryUse use = context.memory_use();
    uses.push_back({use.workspace_bytes / kMiB, use.pinned_bytes / kMiB, use.output_bytes / kMiB,
                    resident_bytes() / kMiB});
    std::cout << "MiB of workspace, pinned memory, outputs and the process after " << done << ": "
              << testing::PrintToString(uses.back()) << '\n';
  }
  // A pool may add a slab when the threads' largest calls first overlap.
  for (size_t kind = 0; kind < uses[0].size(); ++kind) {
    EXPECT_LE(uses[3].at(kind), uses[1].at(kind) + 300) << kind;
  }
}

}  // namespace
}  // namespace pixrush::test
