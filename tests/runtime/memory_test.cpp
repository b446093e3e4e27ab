// Tests where results are allocated, and how much memory a context holds.
#include <gmock/gmock.h>

#include <map>

#include "support/buffer.hpp"
#include "support/png_files.hpp"
#include "support/profile.hpp"

namespace pixrush::test {
namespace {

using gpu::MemoryKind;
using testing::HasSubstr;

TEST(Memory, ImagesOfOneShapeFormOneTensor) {
  Context context;
  const std::vector files = {make_jpeg({.width = 7, .height = 5}),
                             make_jpeg({.width = 7, .height = 5, .arithmetic = true}),
                             make_jpeg({.width = 7, .height = 5, .sampling = {{1, 1}}, .seed = 2})};
  const Batch batch = context.decode(sources_of(files));
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(batch[i].data(), static_cast<u8*>(batch[0].data()) + i * 7 * 5 * 3);
    EXPECT_EQ(batch[i].view().pitch_bytes, 7 * 3);
    EXPECT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i])));
  }
}

TEST(Memory, OnlyThePixelsOfAnOutputAreWritten) {
  constexpr u8 kUntouched = 0xC3;
  Context context;
  Random random(5);
  for (int round = 0; round < 40; ++round) {
    const File plain =
        make_jpeg({.width = random.between(1, 200), .height = random.between(1, 40)});
    const int orientation = random.among({1, 1, 6});
    const Mode mode = random.among({Mode::rgb, Mode::gray, Mode::rgba});
    const Pixels pixels = oriented(converted(libjpeg_pixels(plain), mode), orientation);
    const size_t start = random.between(0, 17);
    const size_t pitch = pixels.index(0, 1) + random.among({0, 1, 16, 45});
    File expected(start + pitch * pixels.height + 20, kUntouched);
    for (int y = 0; y < pixels.height; ++y) {
      std::copy_n(&pixels.samples[pixels.index(0, y)], pixels.index(0, 1),
                  &expected[start + y * pitch]);
    }

    const bool on_gpu = round % 2 == 0;
    const Buffer buffer(on_gpu ? MemoryKind::device : MemoryKind::pageable, expected.size(),
                        kUntouched);
    const Batch batch =
        decode_one(context, with_orientation(plain, orientation),
                   {.mode = mode,
                    .device = on_gpu ? Device::cuda() : Device::cpu(),
                    .engine = round % 4 < 2 ? Engine::cuda : Engine::cpu,
                    .out = {{buffer.data() + start, pixels.width, pixels.height, pixels.channels,
                             DType::uint8, static_cast<std::ptrdiff_t>(pitch)}}});
    EXPECT_EQ(batch[0].data(), buffer.data() + start);
    EXPECT_EQ(buffer.content(), expected) << "round " << round;
    EXPECT_TRUE(has_pixels(batch, 0, pixels));
  }
}

TEST(Memory, UnsuitableOutputsAreRejected) {
  Context context;
  const File file = make_jpeg({.width = 8, .height = 8});
  const Buffer device(MemoryKind::device, 256, 0);
  const Buffer host(MemoryKind::pageable, 256, 0);
  const auto thrown = [&](const DecodeOptions& options) {
    return thrown_by([&] { decode_one(context, file, options); });
  };
  EXPECT_THAT(thrown({.out = {{host.data(), 8, 8, 3, DType::uint8, 24}}}),
              HasSubstr("not in the memory"));
  EXPECT_THAT(
      thrown({.device = Device::cpu(), .out = {{device.data(), 8, 8, 3, DType::uint8, 24}}}),
      HasSubstr("not in the memory"));
  EXPECT_THAT(thrown({.out = {{device.data(), 8, 8, 3, DType::uint8, 23}}}),
              HasSubstr("overlapping"));
  EXPECT_THAT(thrown({.out = {{device.data() + 1, 4, 4, 3, DType::uint16, 24}}}),
              HasSubstr("misaligned"));
  EXPECT_THAT(thrown({.out = {{}, {}}}), HasSubstr("2 outputs for 1"));
  EXPECT_TRUE(
      failed_with(decode_one(context, file, {.out = {{device.data(), 8, 7, 3, DType::uint8, 24}}}),
                  0, ErrorKind::invalid_argument, "its output 8 x 7 x 3"));
}

TEST(Memory, ABatchTooBigForTheWorkspaceRunsInSubBatches) {
  constexpr size_t kWorkspaceBytes = 300 << 10;
  const ScopedProfile machine("*.cpu.image 1");
  Context context({.workspace_bytes = kWorkspaceBytes});
  std::vector<File> files(40);
  for (unsigned i = 0; i < files.size(); ++i) {
    files[i] = make_jpeg({.width = 90, .height = 70, .arithmetic = i % 3 == 0, .seed = i});
  }
  files[7] = make_jpeg({.width = 900, .height = 600});
  for (const Device device : {Device::cuda(), Device::cpu()}) {
    const Batch batch = context.decode(sources_of(files), {.device = device});
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i])));
      EXPECT_EQ(batch[i].engine(), i % 3 == 0 || i == 7 ? Engine::cpu : Engine::cuda);
    }
  }
  EXPECT_LE(context.memory_use().workspace_bytes, kWorkspaceBytes);
  EXPECT_LE(context.memory_use().pinned_bytes, kWorkspaceBytes);
  EXPECT_TRUE(failed_with(decode_one(context, files[7], {.engine = Engine::cuda}), 0,
                          ErrorKind::too_large, "workspace"));
}

TEST(Memory, WithATinyWorkspaceTheCpuDecodes) {
  Context context({.workspace_bytes = 1});
  const File file = make_jpeg({});
  EXPECT_TRUE(has_pixels(decode_one(context, file), 0, libjpeg_pixels(file)));
}

TEST(Memory, ReleaseFreesAllMemoryExceptThatOfLiveImages) {
  Context context;
  const File file = make_jpeg({});
  std::optional<Image> image = context.decode(Source::memory(file));
  EXPECT_GT(context.memory_use().workspace_bytes, 0);
  context.release_memory();
  EXPECT_EQ(context.memory_use().workspace_bytes + context.memory_use().pinned_bytes, 0);
  EXPECT_TRUE(same(pixels_of(*image), libjpeg_pixels(file)));
  image.reset();
  context.release_memory();
  EXPECT_EQ(context.memory_use().output_bytes, 0);
}

TEST(Memory, ASmallResultDoesNotKeepTheSlabOfALargeOne) {
  File pixels(100 * kMiB);
  for (const auto call : {&Context::upload, &Context::download}) {
    Context context;
    (context.*call)(ImageView{pixels.data(), 1 << 20, 100, 1}, {});
    const Batch small = (context.*call)(ImageView{pixels.data(), 16, 16, 3}, {});
    context.release_memory();
    EXPECT_LE(context.memory_use().output_bytes, 32 * kMiB);
  }
}

TEST(Memory, AnIdleSlabDoesNotMakeTheNextOneLarger) {
  gpu::Pool pool(MemoryKind::pageable, gpu::Pool::Use::results);
  ASSERT_NE(pool.try_lease(200 * kMiB), nullptr);
  const size_t before = pool.held_bytes();
  ASSERT_NE(pool.try_lease(40 * kMiB), nullptr);
  EXPECT_EQ(pool.held_bytes() - before, 45 * kMiB);
}

TEST(Memory, ResultsThatShrinkALittleReuseTheirSlabs) {
  gpu::Pool pool(MemoryKind::pageable, gpu::Pool::Use::results);
  const gpu::Block kept = pool.try_lease(256 * kMiB);
  for (size_t bytes = 56 * kMiB; bytes > 44 * kMiB; bytes -= kMiB) {
    ASSERT_NE(pool.try_lease(bytes), nullptr);
  }
  EXPECT_EQ(pool.held_bytes(), (288 + 63) * kMiB);
}

TEST(Memory, AlternatingLargeAndSmallResultsReuseTheirSlabs) {
  gpu::Pool pool(MemoryKind::pageable, gpu::Pool::Use::results);
  const std::array sizes = {size_t{100}, 6 * kMiB, 20 * kMiB, 70 * kMiB};
  for (int round = 0; round < 2; ++round) {
    for (const size_t bytes : sizes) {
      ASSERT_NE(pool.try_lease(bytes), nullptr);
    }
  }
  for (const size_t bytes : sizes) {
    EXPECT_NE(pool.reuse(bytes), nullptr) << bytes;
  }
}

TEST(Memory, APoolsBlocksNeverOverlapAndItsGapsMerge) {
  constexpr size_t kPoolBytes = 1 << 20;
  gpu::Pool pool(MemoryKind::pageable, kPoolBytes);
  Random random(1);
  std::map<u8*, std::pair<gpu::Block, size_t>> leased;
  for (int round = 0; round < 2000; ++round) {
    const size_t bytes = random.between(1, 60000);
    gpu::Block block = random.one_in(3) ? gpu::Block() : pool.try_lease(bytes);
    if (u8* start = block.get()) {
      const auto after = leased.lower_bound(start);
      ASSERT_TRUE(after == leased.end() || start + bytes <= after->first);
      ASSERT_TRUE(after == leased.begin() ||
                  std::prev(after)->first + std::prev(after)->second.second <= start);
      leased.emplace(start, std::pair(std::move(block), bytes));
    } else if (!leased.empty()) {
      leased.erase(
          std::next(leased.begin(), random.between(0, static_cast<int>(leased.size()) - 1)));
    }
  }
  EXPECT_EQ(pool.held_bytes(), kPoolBytes);
  leased.clear();
  EXPECT_NE(pool.reuse(kPoolBytes), nullptr);
  EXPECT_EQ(pool.try_lease(kPoolBytes + 1), nullptr);
}

}  // namespace
}  // namespace pixrush::test
