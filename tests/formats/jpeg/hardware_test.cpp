// Tests the `hardware` engine. Its pixels differ from libjpeg-turbo's, so its results are compared
// exactly with each other, and by their mean difference with libjpeg-turbo's.
#include <gmock/gmock.h>

#include "support/buffer.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/profile.hpp"

namespace pixrush::test::units {
namespace {

using testing::HasSubstr;

class Hardware : public testing::Test {
 protected:
  void SetUp() override {
    const std::string error = thrown_by([&] { decode_one(context_, file_, on_hardware({})); });
    if (!error.empty()) {
      EXPECT_THAT(error, HasSubstr("unsupported: the hardware engine is absent: "));
      GTEST_SKIP() << error;
    }
  }

  static DecodeOptions on_hardware(const DecodeOptions& others) {
    DecodeOptions options = others;
    options.engine = Engine::hardware;
    return options;
  }

  static double mean_difference(const Pixels& a, const Pixels& b) {
    EXPECT_EQ(std::tuple(a.width, a.height, a.channels), std::tuple(b.width, b.height, b.channels));
    double sum = 0;
    for (size_t i = 0; i < std::min(a.samples.size(), b.samples.size()); ++i) {
      sum += std::abs(a.samples[i] - b.samples[i]);
    }
    return sum / a.samples.size();
  }

  Context context_;
  File file_ = make_jpeg({.width = 131, .height = 77});
};

TEST_F(Hardware, IsCloseToLibjpegInEachModeOnEitherDevice) {
  const std::vector files{file_, make_jpeg({.sampling = {{1, 1}, {1, 1}, {1, 1}}}),
                          make_jpeg({.sampling = {{2, 1}, {1, 1}, {1, 1}}}),
                          make_jpeg({.space = jpeg::ColorSpace::gray}),
                          make_jpeg({.restart_interval = 2})};
  for (const Mode mode : {Mode::rgb, Mode::bgr, Mode::gray, Mode::luma, Mode::native}) {
    const Batch exact = context_.decode(sources_of(files), {.mode = mode, .engine = Engine::cpu});
    for (const Device device : {context_.device(), Device::cpu()}) {
      const Batch batch =
          context_.decode(sources_of(files), on_hardware({.mode = mode, .device = device}));
      for (size_t i = 0; i < files.size(); ++i) {
        EXPECT_LT(mean_difference(pixels_of(batch[i]), pixels_of(exact[i])), 4)
            << to_string(mode) << i;
        EXPECT_EQ(batch[i].engine(), Engine::hardware);
        EXPECT_EQ(batch[i].device(), device);
      }
    }
  }
}

TEST_F(Hardware, OrientsAndCrops) {
  const Pixels stored = pixels_of(decode_one(context_, file_, on_hardware({}))[0]);
  for (int orientation = 1; orientation <= 8; ++orientation) {
    Random random(orientation);
    const Pixels upright = oriented(stored, orientation);
    const Crop crop = random_crop(random, upright);
    const File file = with_orientation(file_, orientation);
    EXPECT_TRUE(has_pixels(decode_one(context_, file, on_hardware({})), 0, upright));
    for (const Device device : {Device::cuda(), Device::cpu()}) {
      EXPECT_TRUE(
          has_pixels(decode_one(context_, file, on_hardware({.crop = {crop}, .device = device})), 0,
                     cropped(upright, crop)));
    }
  }
}

TEST_F(Hardware, KeepsRowPaddingAndStreamOrder) {
  const Pixels pixels = pixels_of(decode_one(context_, file_, on_hardware({}))[0]);
  constexpr size_t kPitch = 131 * 3 + 4;
  File expected(1 + kPitch * 77, 0xEE);
  const Buffer earlier(MemoryKind::device, expected);
  const Buffer out(MemoryKind::device, expected.size(), 0);
  for (int y = 0; y < 77; ++y) {
    std::copy_n(&pixels.samples[pixels.index(0, y)], 131 * 3, &expected[1 + y * kPitch]);
  }
  gpu::OwnedStream owned_stream;
  stall(owned_stream.get());
  const gpu::Copy overwrite{out.data(), earlier.data(), expected.size()};
  gpu::driver::copy({&overwrite, 1}, owned_stream.get());
  decode_one(context_, file_,
             on_hardware({.stream = owned_stream.get(),
                          .out = {{out.data() + 1, 131, 77, 3, DType::uint8, kPitch}}}));
  owned_stream.drain();
  EXPECT_EQ(out.content(), expected);
}

TEST_F(Hardware, AnUnsupportedFileFailsAlone) {
  const Pixels pixels = pixels_of(decode_one(context_, file_, on_hardware({}))[0]);
  File garbled = file_;
  std::fill(garbled.begin() + static_cast<std::ptrdiff_t>(first_data_byte(file_)) + 9,
            garbled.end() - 2, 0xFF);
  const std::vector files{file_,
                          make_jpeg({.progressive = true}),
                          File(file_.begin(), file_.end() - 200),
                          make_jpeg({.space = jpeg::ColorSpace::cmyk}),
                          make_jpeg({.width = 20000, .height = 8, .content = Content::flat}),
                          garbled,
                          file_};
  const Batch batch = context_.decode(sources_of(files), on_hardware({}));
  EXPECT_TRUE(has_pixels(batch, 0, pixels));
  EXPECT_TRUE(failed_with(batch, 1, ErrorKind::unsupported, "does not take progressive JPEG"));
  EXPECT_TRUE(failed_with(batch, 2, ErrorKind::truncated));
  EXPECT_TRUE(failed_with(batch, 3, ErrorKind::unsupported, "only grey and YCbCr"));
  EXPECT_TRUE(failed_with(batch, 4, ErrorKind::unsupported, "do not take this file's size"));
  EXPECT_TRUE(has_pixels(batch, 6, pixels));
  EXPECT_TRUE(failed_with(decode_one(context_, file_, on_hardware({.mode = Mode::rgba})), 0,
                          ErrorKind::unsupported, "gives only"));
  EXPECT_TRUE(failed_with(decode_one(context_, make_jpeg({.space = jpeg::ColorSpace::rgb}),
                                     on_hardware({.colorspace = pixrush::ColorSpace::ycbcr})),
                          0, ErrorKind::unsupported, "no colorspace"));
  EXPECT_THAT(
      thrown_by([&] { context_.encode(batch[0], Format::jpeg, {.engine = Engine::hardware}); }),
      HasSubstr("only decodes"));
  EXPECT_THAT(thrown_by([&] { context_.pyr_down(batch[0], {.engine = Engine::hardware}); }),
              HasSubstr("only decodes"));
}

TEST_F(Hardware, AutoUsesItOnlyIfInexactAndFallsBack) {
  const ScopedProfile machine("decode_sequential.c*.image 1");
  Context context;
  const std::vector files{file_, make_jpeg({.progressive = true}),
                          make_jpeg({.width = 20000, .height = 8, .content = Content::flat})};
  EXPECT_NE(decode_one(context, file_)[0].engine(), Engine::hardware);
  const Batch batch = context.submit_decode(sources_of(files), {.exact = false}).get();
  EXPECT_EQ(batch[0].engine(), Engine::hardware);
  EXPECT_TRUE(has_pixels(batch, 1, libjpeg_pixels(files[1])));
  EXPECT_TRUE(has_pixels(batch, 2, libjpeg_pixels(files[2])));
}

TEST_F(Hardware, LoadEqualsDecodeAndResize) {
  const Image decoded = decode_one(context_, file_, on_hardware({}))[0];
  const Pixels resized =
      pixels_of(context_.resize(decoded, {32, 16, Fit::stretch, Resampling::bilinear})[0]);
  const Loaded loaded = context_.load(sources_of({&file_, 1}), {.width = 32,
                                                                .height = 16,
                                                                .fit = Fit::stretch,
                                                                .layout = Layout::hwc,
                                                                .dtype = DType::uint8,
                                                                .engine = Engine::hardware});
  EXPECT_EQ(loaded.tensor.engine(), Engine::hardware);
  EXPECT_TRUE(std::ranges::equal(loaded.tensor.to_vector<u8>(), resized.samples));
}

}  // namespace
}  // namespace pixrush::test::units
