// Tests that the emulator detects faults, and tests the costs that only the emulator can count.
#include <gmock/gmock.h>

#include "bench/images/synthetic.hpp"
#include "gpu/device/kernel.cuh"
#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"
#include "support/png_kinds.hpp"
#include "support/profile.hpp"

namespace pixrush::test {
namespace {

struct Slots {
  u32 of[64];
};

void run(void (*kernel)(u32*), u32* memory) {
  gpu::OwnedStream owned_stream;
  gpu::launch(kernel, {1, 64}, owned_stream.get(), memory);
  owned_stream.drain();
}

TEST(EmulatorDeathTest, DetectsOverrunsAndDivergentBarriers) {
  gpu::Pool pool(gpu::MemoryKind::device);
  const gpu::Block block = pool.try_lease(63 * sizeof(u32));
  auto* memory = reinterpret_cast<u32*>(block.get());
  EXPECT_DEATH(run([](u32* out) { out[threadIdx.x] = 1; }, memory), "AddressSanitizer");
  EXPECT_DEATH(
      run([](u32* /*out*/) { std::span(gpu::shared<Slots>().of).data()[threadIdx.x + 1] = 1; },
          memory),
      "AddressSanitizer");
  EXPECT_DEATH(run([](u32* /*out*/) { threadIdx.x < 40 ? __syncthreads() : void(); }, memory),
               "same barrier");
}

TEST(Emulator, AMissingBarrierReadsPoison) {
  std::array<u32, 64> out{};
  run(
      [](u32* to) {
        gpu::shared<Slots>().of[threadIdx.x] = 1;
        __syncwarp();
        to[threadIdx.x] = gpu::shared<Slots>().of[63 - threadIdx.x];
      },
      out.data());
  EXPECT_EQ(std::ranges::count(out, 1), 32);
}

// Returns what a call adds to the counters.
emulator::Counters cost_of(const std::function<void()>& call) {
  emulator::counters() = {};
  call();
  return emulator::counters();
}

TEST(Counts, LaunchesAndTransfersDoNotGrowWithTheBatch) {
  Context context;
  const std::vector kinds = {make_jpeg({}), make_jpeg({.sampling = {{4, 1}}}),
                             make_jpeg({.width = 9, .arithmetic = true}),
                             make_jpeg({.arithmetic = true})};
  std::vector<File> many;
  for (int i = 0; i < 20; ++i) {
    many.insert(many.end(), kinds.begin(), kinds.end());
  }
  const emulator::Counters few_cost = cost_of([&] { context.decode(sources_of(kinds)); });
  const emulator::Counters many_cost = cost_of([&] { context.decode(sources_of(many)); });
  EXPECT_GT(few_cost.launches, 0);
  EXPECT_EQ(many_cost.launches, few_cost.launches);
  EXPECT_EQ(many_cost.transfers, few_cost.transfers);
}

TEST(Counts, TheRowsOfAnAugmentedBatchShareTheirLaunches) {
  Context context;
  const File file = make_jpeg({.width = 8, .height = 8});
  const auto launches = [&](size_t rows, const Augmentation& augmentation) {
    Loader loader(context, std::vector(rows, Source::memory(file)),
                  {.batch_size = rows,
                   .load = {.width = 6, .height = 6, .engine = Engine::cuda},
                   .prefetch = 0,
                   .augmentation = augmentation});
    return cost_of([&] { loader.next(); }).launches;
  };
  const Augmentation always{.color_jitter = ColorJitter{0.4, 0.4, 0.4, 0.1},
                            .random_blur = RandomBlur{1},
                            .random_erase = RandomErase{1}};
  EXPECT_EQ(launches(20, always), launches(5, always));
  // 64 rows draw each kind of pass in each round.
  const Augmentation random{.rand_augment = RandAugment{}};
  const size_t for_all_kinds = launches(64, random);
  EXPECT_GT(for_all_kinds, launches(2, {}));
  EXPECT_EQ(launches(256, random), for_all_kinds);
}

TEST(Counts, TheDriverIsNotAskedAboutSourcesThatAreKnownToBePageable) {
  Context context;
  const File file = make_jpeg({});
  const auto queries = [&](const Source& source) {
    return cost_of([&] { context.decode(std::vector(3, source)); }).pointer_queries;
  };
  EXPECT_EQ(queries(Source::memory(file)), 3);
  EXPECT_EQ(queries(Source::pageable_memory(file)), 0);
}

TEST(Counts, ManySmallImagesAreCopiedInOneTransfer) {
  Context context;
  File pixels(40 * 30 * 3);
  std::vector<ImageView> views;
  views.reserve(200);
  for (int i = 0; i < 200; ++i) {
    views.push_back({pixels.data(), 1 + i % 40, 1 + i % 30, 1 + i % 3, DType::uint8, 40 * 3});
  }
  Batch batch;
  const emulator::Counters up = cost_of([&] { batch = context.upload(views); });
  EXPECT_EQ(std::pair(up.transfers, up.launches), std::pair(size_t{1}, size_t{1}));
  // The kernel that gathers the images needs a list of them, which is uploaded first.
  const emulator::Counters down = cost_of([&] { context.download(batch); });
  EXPECT_EQ(std::pair(down.transfers, down.launches), std::pair(size_t{2}, size_t{1}));

  const emulator::Counters same_size =
      cost_of([&] { context.download(context.upload(std::vector(200, views[77]))); });
  EXPECT_EQ(std::pair(same_size.transfers, same_size.launches), std::pair(size_t{2}, size_t{0}));
}

TEST(Counts, TheSteadyStateAllocatesNothing) {
  Context context;
  Random random(3);
  const auto work = [&] {
    for (int round = 0; round < 15; ++round) {
      const std::vector files = {make_jpeg(random_jpeg_spec(random, 100)),
                                 make_jpeg({.arithmetic = true}), File(9, 0xFF)};
      context.decode(sources_of(files));
    }
  };
  EXPECT_GT(cost_of(work).allocations, 0);
  EXPECT_EQ(cost_of(work).allocations, 0);
}

TEST(Counts, PinnedSourcesAreNotStaged) {
  const File file = inserted(make_jpeg({}), make_jpeg({}).size(), File(6 * kMiB, 'x'));
  Context context;
  const PinnedBuffer pinned = context.allocate_pinned(file.size());
  std::ranges::copy(file, pinned.bytes().begin());
  context.decode(Source::memory(pinned.bytes()));
  EXPECT_LT(context.memory_use().pinned_bytes, file.size());
  context.decode(Source::memory(file));
  EXPECT_GT(context.memory_use().pinned_bytes, file.size());
}

// Decoding a flat image serially would take a barrier for every 32 bytes.
TEST(Counts, FlatImagesAreNotResynchronizedSerially) {
  Context context;
  for (const auto make : {bench::black, bench::logo_on_flat}) {
    const File file = bench::as_jpeg(make(2560, 1440));
    const size_t barriers = cost_of([&] {
                              context.decode(Source::memory(file), {.engine = Engine::cuda});
                            }).max_barriers;
    EXPECT_LT(barriers, file.size() / 32 / 4);
  }
}

// A single thread block would need over a dozen rounds, of five barriers, for each stream. The
// images are small, so that nearly all data is excess and the later stages take few barriers.
TEST(Counts, OneHugeDeflateBlockAndFixedBlocksAreInflatedInParallel) {
  Context context;
  Random random(1);
  const File block = one_random_block(random, 600'000).stream();
  File misleading = block;
  const File like_stored_header = {0, 0x12, 0x34, 0xED, 0xCB};
  std::ranges::copy(like_stored_header, &misleading[2000]);
  const PngSpec fixed{.width = 1000, .height = 200, .strategy = Z_FIXED};
  for (const File& stream : {block, misleading, zlib_stream(fixed, filtered_rows(fixed))}) {
    const File file = png_from_stream({100, 1, 0}, stream);
    const auto decode = [&] { context.decode(Source::memory(file), {.engine = Engine::cuda}); };
    EXPECT_LT(cost_of(decode).max_barriers, 50);
  }
}

// A single thread block would take a round for each row of the file.
TEST(Counts, AFileThatIsFlushedAfterEachRowIsInflatedInParallel) {
  DeflateWriter writer;
  for (int row = 0; row < 100; ++row) {
    writer.begin_fixed();
    for (int i = 0; i < 200; ++i) {
      writer.symbol(i);
    }
    writer.end_block();
    writer.stored({}, row == 99);
  }
  Context context;
  const File file = writer.png();
  const auto decode = [&] { context.decode(Source::memory(file), {.engine = Engine::cuda}); };
  EXPECT_LT(cost_of(decode).max_barriers, 600);
}

TEST(OutOfMemory, AtAnyAllocationIsAnErrorFromWhichTheContextRecovers) {
  const std::vector files = {make_jpeg({.width = 24, .height = 16}),
                             make_png({.width = 24, .height = 16})};
  const auto work = [&](Context& context) {
    const Batch batch = context.submit_decode(sources_of(files), {.engine = Engine::cuda}).get();
    context.release_memory();
    const EncodedBatch encoded = context.encode(context.pyr_down(batch), Format::jpeg);
    context.release_memory();
    const Loaded loaded = context.load(sources_of(files), {.width = 4, .height = 4});
    context.allocate_pinned(1);
    const Bytes bytes = encoded[1].bytes();
    return std::pair(File(bytes.begin(), bytes.end()), loaded.tensor.to_vector<float>());
  };
  Context unlimited;
  size_t& left = emulator::settings().allocations_left;
  const size_t default_limit = left;
  const auto expected = work(unlimited);
  const size_t needed = default_limit - left;
  ASSERT_GT(needed, 8);
  for (size_t granted = 0; granted < needed; ++granted) {
    Context context;
    left = granted;
    EXPECT_THAT(thrown_by([&] { work(context); }), testing::StartsWith("out_of_memory")) << granted;
    left = default_limit;
    EXPECT_EQ(work(context), expected) << granted;
  }
}

TEST(OutOfMemory, MemoryCachedByOnePoolDoesNotStarveTheOther) {
  const File small = make_jpeg({});
  const File large = make_jpeg({.width = 600, .height = 400, .content = Content::flat});
  const auto decode = [](Context& context, const File& file) {
    return thrown_by([&] { context.decode(Source::memory(file), {.engine = Engine::cuda}); });
  };
  Context context;
  // The large result fits, and its workspace does not.
  const size_t default_limit =
      std::exchange(emulator::settings().device_bytes, 600 * 400 * 3 + 4096);
  EXPECT_THAT(decode(context, large), testing::EndsWith("for the workspace"));
  EXPECT_EQ(decode(context, small), "");
  EXPECT_THAT(decode(context, large), testing::EndsWith("for the workspace"));
  emulator::settings().device_bytes = default_limit;
  EXPECT_EQ(decode(context, large), "");
}

TEST(Emulator, HostWorkFallsBackToTheCpuWhenTheGpuIsFull) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  const File file = make_jpeg({});
  Context context({.device = Device::cpu(), .borrow_gpu = true});
  const size_t default_limit = std::exchange(emulator::settings().device_bytes, 0);
  const Batch batch = decode_one(context, file);
  const Loaded loaded = context.load(sources_of({&file, 1}), {.width = 8, .height = 8});
  const std::vector engines{batch[0].engine(), context.encode(batch, Format::png)[0].engine(),
                            context.pyr_down(batch)[0].engine(), loaded.tensor.engine()};
  emulator::settings().device_bytes = default_limit;
  EXPECT_EQ(engines, std::vector(4, Engine::cpu));
  EXPECT_TRUE(has_pixels(batch, 0, libjpeg_pixels(file)));
  EXPECT_TRUE(loaded.errors.empty());
  EXPECT_EQ(decode_one(context, file)[0].engine(), Engine::cuda);
}

TEST(Emulator, AGpuThatIsTooFullToStartIsBorrowedOnceMemoryIsFree) {
  const ScopedProfile machine("start_up 1e-9\n*.cpu.image 1");
  const File file = make_jpeg({});
  Context context({.device = Device::cpu(), .borrow_gpu = true});
  emulator::settings().has_memory_to_start = false;
  const Batch batch = decode_one(context, file);
  emulator::settings().has_memory_to_start = true;
  ASSERT_TRUE(has_pixels(batch, 0, libjpeg_pixels(file)));
  EXPECT_EQ(batch[0].engine(), Engine::cpu);
  EXPECT_EQ(decode_one(context, file)[0].engine(), Engine::cuda);
}

TEST(Emulator, MissingJpegUnitsAreReportedAndAutoUsesAnotherEngine) {
  const ScopedProfile machine("decode_sequential.c*.image 1");
  const File file = make_jpeg({});
  emulator::settings().has_jpeg_units = false;
  Context context;
  EXPECT_EQ(thrown_by([&] { decode_one(context, file, {.engine = Engine::hardware}); }),
            "unsupported: the hardware engine is absent: this GPU has no JPEG units");
  emulator::settings().has_jpeg_units = true;
  EXPECT_EQ(context.expect({.size = {8, 8}}).on(Engine::hardware).refusal,
            "this GPU has no JPEG units");
  EXPECT_NE(decode_one(context, file, {.exact = false})[0].engine(), Engine::hardware);
}

}  // namespace
}  // namespace pixrush::test
