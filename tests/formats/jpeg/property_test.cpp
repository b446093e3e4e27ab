// Tests that random files from libjpeg-turbo's encoder decode to the same pixels as with its
// decoder.
#include "bench/images/synthetic.hpp"
#include "formats/jpeg/decode/job.hpp"
#include "gpu/driver/driver.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

class RandomJpeg : public testing::TestWithParam<unsigned> {
 protected:
  // Calls check(specs, files) for each of several mixed batches.
  template <class Check>
  void for_each_batch(int batches, int batch_size, int max_side, const Check& check) {
    for (int round = 0; round < batches * thoroughness(); ++round) {
      vary_schedule(GetParam() + round);
      std::vector<JpegSpec> specs;
      std::vector<File> files(batch_size);
      for (File& file : files) {
        file = make_jpeg(specs.emplace_back(random_jpeg_spec(random_, max_side)));
      }
      check(specs, files);
    }
  }

  void expect_native_pixels(const std::vector<JpegSpec>& specs, const std::vector<File>& files) {
    const Batch batch =
        context_.decode(sources_of(files), {.mode = Mode::native, .engine = Engine::cuda});
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(has_pixels(batch, i, libjpeg_pixels(files[i]))) << describe(specs[i]);
      EXPECT_EQ(batch[i].warning(), "") << describe(specs[i]);
    }
  }

  Random random_{GetParam()};
  Context context_;
};

TEST_P(RandomJpeg, SmallFilesAreExact) {
  for_each_batch(4, 50, 150, [this](const auto& specs, const auto& files) {
    expect_native_pixels(specs, files);
  });
}

TEST_P(RandomJpeg, LargerFilesAreExact) {
  for_each_batch(2, 4, 700, [this](const auto& specs, const auto& files) {
    expect_native_pixels(specs, files);
  });
}

TEST_P(RandomJpeg, ModeOrientationAndCropMatchTheReferenceOnBothEngines) {
  for_each_batch(5, 20, 290, [this](const std::vector<JpegSpec>& specs, std::vector<File> files) {
    DecodeOptions options;
    options.mode = random_.among({Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::native});
    options.dtype = random_.one_in(5) ? DType::uint16 : DType::uint8;
    options.orient = !random_.one_in(4);
    options.device = random_.one_in(3) ? Device::cpu() : Device::cuda();
    std::vector<Pixels> expected;
    for (File& file : files) {
      const int orientation = random_.one_in(2) ? 1 : random_.between(2, 8);
      const Pixels whole =
          oriented(converted(libjpeg_pixels(file), options.mode), options.orient ? orientation : 1);
      expected.push_back(cropped(whole, options.crop.emplace_back(random_crop(random_, whole))));
      file = with_orientation(file, orientation);
    }
    for (const Engine engine : kEngines) {
      options.engine = engine;
      const Batch batch = context_.decode(sources_of(files), options);
      for (size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(has_pixels(batch, i, expected[i]))
            << to_string(engine) << ", " << to_string(options.mode) << ", " << describe(specs[i]);
        EXPECT_EQ(batch[i].dtype(), options.dtype);
        EXPECT_EQ(batch[i].device().is_cuda(), options.device->is_cuda());
      }
    }
  });
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomJpeg, testing::Values(100, 201, 302, 403));

void expect_exact(const File& file) {
  Context context;
  EXPECT_TRUE(has_pixels(decode_one(context, file, {.mode = Mode::native, .engine = Engine::cuda}),
                         0, libjpeg_pixels(file)));
}

TEST(HardJpeg, Black4K) { expect_exact(bench::as_jpeg(bench::black(3840, 2160))); }
TEST(HardJpeg, Letterboxed4K) { expect_exact(bench::as_jpeg(bench::letterboxed(3840, 2160))); }
TEST(HardJpeg, LogoOnFlat4K) { expect_exact(bench::as_jpeg(bench::logo_on_flat(3840, 2160))); }

TEST(HardJpeg, FlatWithTablesThatMakeEveryBitZero) {
  expect_exact(make_jpeg({.width = 2000,
                          .height = 1500,
                          .tables = HuffmanTables::optimized,
                          .content = Content::flat}));
}

TEST(HardJpeg, RegularPatterns) {
  for (const unsigned side : {1, 3, 32}) {
    expect_exact(make_jpeg({.width = 1920,
                            .height = 1080,
                            .quality = 95,
                            .content = Content::checkers,
                            .seed = side}));
  }
}

// Each scan pads its components to its own MCU.
TEST(HardJpeg, EveryGroupingOfScansAtEveryFullSampling) {
  for (const Sampling factors : {Sampling{3, 1}, {1, 3}, {1, 4}, {2, 2}}) {
    for (const std::vector<int>& scans : {std::vector{2, 1}, {1, 2}, {1, 1, 1}}) {
      expect_exact(make_jpeg({.width = 128,
                              .height = 16,
                              .sampling = {factors, factors, factors},
                              .scans = scans,
                              .content = Content::noise}));
    }
  }
}

// The blocks have no end-of-block symbols, at which a speculative decoder could synchronise.
TEST(HardJpeg, NoiseAtQuality100) {
  expect_exact(make_jpeg({.width = 400,
                          .height = 300,
                          .sampling = {{1, 1}},
                          .quality = 100,
                          .content = Content::noise}));
}

// The amount of data for each multiprocessor decides how the search for the blocks is divided.
TEST(HardJpeg, EveryDivisionOfTheSearchFindsTheBlocks) {
  const std::vector<JpegSpec> specs = {
      {.width = 16, .height = 16, .quality = 30},
      {.width = 96, .height = 64, .restart_interval = 5},
      {.width = 48, .height = 32, .quality = 100, .content = Content::noise},
      {.width = 320, .height = 240, .content = Content::flat},
      {.width = 96, .height = 64, .progressive = true}};
  const size_t line_bytes = size_t{jpeg::kLineSubsequences} * jpeg::kSubsequenceBytes *
                            gpu::driver::describe(0).multiprocessors;
  Context context;
  for (const JpegSpec& spec : specs) {
    const File file = make_jpeg(spec);
    const auto expected = libjpeg_pixels(file);
    for (const size_t lines : {0, 20, 70, 200, 500, 1000}) {
      const size_t copies = std::clamp<size_t>(lines * line_bytes / file.size(), 1, 8000);
      // A submitted call of this size is a single sub-batch.
      const Batch batch = context
                              .submit_decode(std::vector(copies, Source::memory(file)),
                                             {.mode = Mode::native, .engine = Engine::cuda})
                              .get();
      EXPECT_THAT(batch.errors(), testing::IsEmpty());
      for (const size_t i : {size_t{0}, copies - 1}) {
        EXPECT_TRUE(has_pixels(batch, i, expected)) << describe(spec) << ", " << lines << " lines";
      }
    }
  }
}

TEST(HardJpeg, TheLongestSides) {
  expect_exact(make_jpeg({.width = 65500, .height = 3, .sampling = {{3, 1}}}));
  expect_exact(make_jpeg({.width = 5, .height = 65500, .restart_interval = 1}));
}

TEST(HardJpeg, AFileThatNeverSynchronisesGoesToTheCpu) {
  const File file = make_jpeg({.width = 1200,
                               .height = 1000,
                               .quality = 98,
                               .tables = HuffmanTables::near_identical,
                               .content = Content::noise});
  Context context;
  const Batch batch = decode_one(context, file);
  ASSERT_TRUE(has_pixels(batch, 0, libjpeg_pixels(file)));
  EXPECT_EQ(batch[0].engine(), Engine::cpu);
}

}  // namespace
}  // namespace pixrush::test
