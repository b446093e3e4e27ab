// Tests PNG decoding through the public options. decode_test.cpp compares the kernels with libpng.
#include <gmock/gmock.h>

#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

class Png : public testing::Test {
 protected:
  Context context_;
  Pixels pixels_ = random_pixels(23, 14, 3);
  File file_ = make_png(pixels_, Mode::rgb);
};

TEST_F(Png, NativeKeepsChannelsAndDepth) {
  int channels = 0;
  for (const Mode mode : {Mode::gray, Mode::gray_alpha, Mode::rgb, Mode::rgba}) {
    ++channels;
    for (const int bits : {8, 16}) {
      const Pixels pixels = random_pixels(9, 5, channels, bits);
      const Batch batch =
          decode_one(context_, make_png(pixels, mode, bits == 8 ? DType::uint8 : DType::uint16),
                     {.mode = Mode::native});
      ASSERT_TRUE(has_pixels(batch, 0, pixels));
      EXPECT_EQ(batch[0].mode(), mode);
      EXPECT_EQ(batch[0].bits(), bits);
    }
  }
}

TEST_F(Png, DeepSamplesKeepTheirTopBitsUnlessUint16IsAskedFor) {
  const File file =
      make_png({2, 1, 3, {0xFFFF, 0x12FF, 0x0100, 0, 0x00FF, 0x8000}}, Mode::rgb, DType::uint16);
  EXPECT_TRUE(has_pixels(decode_one(context_, file), 0, {2, 1, 3, {0xFF, 0x12, 0x01, 0, 0, 0x80}}));
  EXPECT_TRUE(has_pixels(decode_one(context_, file, {.mode = Mode::rgba, .dtype = DType::uint16}),
                         0,
                         {2, 1, 4, {0xFFFF, 0x12FF, 0x0100, 0xFFFF, 0, 0x00FF, 0x8000, 0xFFFF}}));
  EXPECT_TRUE(has_pixels(decode_one(context_, file, {.mode = Mode::gray, .dtype = DType::uint16}),
                         0, {2, 1, 1, {22478, 3885}}));
  EXPECT_TRUE(failed_with(decode_one(context_, file, {.mode = Mode::native, .dtype = DType::uint8}),
                          0, ErrorKind::invalid_argument, "never scales"));
}

TEST_F(Png, AlphaIsDroppedWithoutCompositing) {
  const File file = make_png({1, 1, 2, {200, 3}}, Mode::gray_alpha);
  EXPECT_TRUE(has_pixels(decode_one(context_, file), 0, {1, 1, 3, {200, 200, 200}}));
  EXPECT_TRUE(has_pixels(decode_one(context_, file, {.mode = Mode::rgba}), 0,
                         {1, 1, 4, {200, 200, 200, 3}}));
}

TEST_F(Png, ACutFileIsTruncatedUnlessItsPixelDataIsComplete) {
  constexpr std::ptrdiff_t kEndChunkBytes = 12;
  for (auto end = file_.begin() + 1; end < file_.end(); ++end) {
    const Batch batch = decode_one(context_, {file_.begin(), end}, {.device = Device::cpu()});
    if (end < file_.end() - kEndChunkBytes) {
      EXPECT_TRUE(failed_with(batch, 0, ErrorKind::truncated)) << end - file_.begin();
    } else {
      ASSERT_TRUE(has_pixels(batch, 0, pixels_));
      EXPECT_NE(batch[0].warning(), "");
    }
  }
}

TEST_F(Png, NoChangedByteGivesOtherPixels) {
  std::vector files(file_.size(), file_);
  for (size_t at = 0; at < files.size(); ++at) {
    files[at][at] ^= 1 << at % 8;
  }
  const Batch batch = context_.decode(sources_of(files), {.device = Device::cpu()});
  for (size_t at = 0; at < files.size(); ++at) {
    EXPECT_TRUE(!batch.ok(at) || has_pixels(batch, at, pixels_)) << at;
    EXPECT_TRUE(!batch.ok(at) || at >= file_.size() - 12) << at;
  }
}

TEST_F(Png, PartialGivesTheCompleteRowsAndThenZeros) {
  const Pixels tall = random_pixels(50, 400, 3);
  File file = make_png(tall, Mode::rgb);
  file.resize(file.size() / 2);
  const Batch batch = decode_one(context_, file, {.partial = true});
  EXPECT_THAT(batch[0].warning(), testing::StartsWith("truncated: the data ends in row "));
  EXPECT_TRUE(same(cropped(pixels_of(batch[0]), {0, 0, 50, 100}), cropped(tall, {0, 0, 50, 100})));
  EXPECT_THAT(cropped(pixels_of(batch[0]), {0, 200, 50, 400}).samples, testing::Each(0));

  const Batch swapped = decode_one(context_, file, {.mode = Mode::bgr, .partial = true});
  EXPECT_EQ(swapped[0].warning(), batch[0].warning());
  EXPECT_TRUE(has_pixels(swapped, 0, converted(pixels_of(batch[0]), Mode::bgr)));
}

TEST_F(Png, TheCpuOrientsAndCropsAnImageOfSeveralBands) {
  Random random(1);
  for (const int height : {64, 65, 200}) {
    const Pixels stored = random_pixels(7, height, 3);
    const File plain = make_png(stored, Mode::rgb);
    for (int round = 0; round < 32; ++round) {
      const int orientation = round % 8 + 1;
      const Pixels whole = oriented(converted(stored, Mode::bgr), orientation);
      const Crop crop =
          round < 8 ? Crop{0, 0, whole.width, whole.height} : random_crop(random, whole);
      const Batch batch =
          decode_one(context_, with_chunk(plain, "eXIf", exif_with_orientation(orientation)),
                     {.mode = Mode::bgr, .crop = {crop}, .engine = Engine::cpu});
      EXPECT_TRUE(has_pixels(batch, 0, cropped(whole, crop))) << height << ", " << round;
    }
  }
}

TEST_F(Png, ASizeThatTheFileCannotHoldAllocatesNoMemory) {
  const File file =
      png_from_stream({.width = 2100, .height = 2000, .color_type = 6, .bits = 16}, File(20000));
  EXPECT_TRUE(failed_with(decode_one(context_, file), 0, ErrorKind::truncated));
  EXPECT_EQ(context_.memory_use().workspace_bytes, 0);
}

TEST_F(Png, ABadAncillaryChunkOnlyWarns) {
  File file = with_chunk(file_, "tEXt", "Comment");
  file[33 + 8] ^= 1;
  const Batch batch = decode_one(context_, file);
  ASSERT_TRUE(has_pixels(batch, 0, pixels_));
  EXPECT_THAT(batch[0].warning(), testing::HasSubstr("CRC"));
}

TEST_F(Png, HugeChunksAndJunkAfterTheEndChangeNothing) {
  File file = with_chunk(file_, "prIv", std::string(10 << 20, 'x'));
  file.resize(file.size() + 100, 0xEE);
  const Batch batch = decode_one(context_, file);
  ASSERT_TRUE(has_pixels(batch, 0, pixels_));
  EXPECT_EQ(batch[0].warning(), "");
}

}  // namespace
}  // namespace pixrush::test
