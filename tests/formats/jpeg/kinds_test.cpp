// Tests progressive, 12-bit and lossless JPEG on both engines against libjpeg-turbo 3.
#include <gmock/gmock.h>

#include "support/buffer.hpp"
#include "support/damage.hpp"
#include "support/jpeg_kinds.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

using jpeg::ColorSpace;

class Kinds : public testing::TestWithParam<Kind> {
 protected:
  void expect_exact(const std::vector<JpegSpec>& specs) {
    std::vector<GeneratedJpeg> generated;
    std::vector<File> files;
    files.reserve(specs.size());
    for (const JpegSpec& spec : specs) {
      files.push_back(generated.emplace_back(generate_jpeg(GetParam(), spec)).file);
    }
    for (const Engine engine : kEngines) {
      const Batch batch =
          context_.decode(sources_of(files), {.mode = Mode::native, .engine = engine});
      for (size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(has_pixels(batch, i, reference_pixels(files[i])))
            << to_string(engine) << ", " << generated[i].description;
        EXPECT_EQ(batch[i].warning(), "") << generated[i].description;
        EXPECT_EQ(batch[i].bits(), generated[i].bits);
      }
    }
  }

  void expect_random_files_exact(int batches, size_t batch_size, int max_side) {
    for (int round = 0; round < batches * thoroughness(); ++round) {
      vary_schedule(round);
      std::vector<JpegSpec> specs(batch_size);
      std::ranges::generate(specs, [&] { return random_jpeg_spec(random_, max_side); });
      expect_exact(specs);
    }
  }

  // At 8 bits the CPU engine uses the system's libjpeg-turbo, which smooths an incomplete
  // progressive file differently from version 3.
  static Pixels reference_for(const File& damaged, int bits) {
    const bool lossless =
        find_marker(damaged, 0xC3) < find_marker(damaged, 0xDA) && GetParam() == Kind::lossless;
    if (bits == 8 && !lossless) {
      return libjpeg_pixels(damaged);
    }
    return turbo3::read(damaged,
                        [&](jpeg_decompress_struct& library) {
                          library.out_color_space =
                              lossless ? library.jpeg_color_space : library.out_color_space;
                        })
        .pixels;
  }

  static Outcomes check_damaged(std::vector<File> files) {
    return DamageCheck{.valid = small_file(1),
                       .reference = reference_for,
                       .max_pixels = 20'000,
                       .checks_auto = false}(std::move(files));
  }

  static File small_file(int restart_interval) {
    return generate_jpeg(GetParam(), {.width = 18,
                                      .height = GetParam() == Kind::lossless ? 3 : 10,
                                      .sampling = {{2, 1}},
                                      .quality = 80,
                                      .restart_interval = restart_interval,
                                      .progressive = true})
        .file;
  }

  Random random_{static_cast<unsigned>(GetParam())};
  Context context_;
};

TEST_P(Kinds, SmallFilesAreExact) { expect_random_files_exact(3, 20, 90); }
TEST_P(Kinds, LargerFilesAreExact) { expect_random_files_exact(1, 4, 450); }

TEST_P(Kinds, FlatPatternedAndNoisyFilesAreExact) {
  std::vector<JpegSpec> specs;
  for (const Content content : {Content::flat, Content::checkers, Content::patches}) {
    specs.push_back(
        {.width = 600, .height = 330, .content = content, .progressive = true, .seed = 3});
  }
  specs.push_back({.width = 200,
                   .height = 130,
                   .space = ColorSpace::gray,
                   .quality = 100,
                   .content = Content::noise,
                   .progressive = true});
  expect_exact(specs);
}

TEST_P(Kinds, TheLongestSidesAreExact) {
  const JpegSpec wide{.width = 65500, .height = 2, .space = ColorSpace::gray, .progressive = true};
  JpegSpec tall = wide;
  std::swap(tall.width, tall.height);
  tall.height = thoroughness() > 1 ? tall.height : 3000;  // Barriers are slow on the emulator.
  tall.restart_interval = 7;
  expect_exact({wide, tall});
}

TEST_P(Kinds, ModeOrientationAndCropMatchTheReference) {
  for (int round = 0; round < 8 * thoroughness(); ++round) {
    DecodeOptions options;
    options.mode = random_.among({Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba});
    options.dtype = random_.among({DType::uint8, DType::uint16});
    std::vector<File> files;
    std::vector<Pixels> expected;
    while (files.size() < 4) {
      const JpegSpec spec = random_jpeg_spec(random_, 70);
      const GeneratedJpeg generated = generate_jpeg(GetParam(), spec);
      Pixels native = reference_pixels(generated.file);
      if (GetParam() == Kind::lossless && native.channels % 2 == 0) {
        continue;
      }
      const int bits = options.dtype == DType::uint8 ? std::min(generated.bits, 8) : generated.bits;
      for (u16& sample : native.samples) {
        sample >>= generated.bits - bits;
      }
      const int orientation = random_.between(1, 8);
      const Pixels whole = oriented(converted(native, options.mode, bits), orientation);
      expected.push_back(cropped(whole, options.crop.emplace_back(random_crop(random_, whole))));
      files.push_back(with_orientation(generated.file, orientation));
    }
    for (const Engine engine : kEngines) {
      options.engine = engine;
      const Batch batch = context_.decode(sources_of(files), options);
      for (size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(has_pixels(batch, i, expected[i])) << to_string(engine) << ", round " << round;
      }
    }
  }
}

TEST_P(Kinds, AFileCutBeforeItsLastMcuIsTruncated) {
  const File whole = small_file(1);
  std::vector<File> files;
  // The last restart segment is a row of a lossless file, and otherwise an MCU.
  for (auto end = whole.begin() + 2; end < whole.begin() + last_restart_marker(whole); ++end) {
    files.emplace_back(whole.begin(), end);
  }
  for (const Engine engine : kEngines) {
    const Batch batch = context_.decode(sources_of(files), {.engine = engine});
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(failed_with(batch, i, ErrorKind::truncated)) << to_string(engine) << i;
    }
    const Batch without_eoi = decode_one(context_, {whole.begin(), whole.end() - 2},
                                         {.mode = Mode::native, .engine = engine});
    ASSERT_TRUE(has_pixels(without_eoi, 0, reference_pixels(whole)));
    EXPECT_EQ(without_eoi[0].warning(), "the end marker is missing");
  }
}

TEST_P(Kinds, PartialGivesTheRowsBeforeATruncation) {
  const File whole =
      generate_jpeg(GetParam(), {.space = ColorSpace::gray, .progressive = true}).file;
  const Batch batch = decode_one(context_, {whole.begin(), whole.end() - 30},
                                 {.mode = Mode::native, .partial = true});
  ASSERT_TRUE(batch.ok(0)) << batch.error(0).what();
  EXPECT_THAT(batch[0].warning(), testing::StartsWith("truncated: "));
  const Crop top{0, 0, 64, 32};
  EXPECT_TRUE(same(cropped(pixels_of(batch[0]), top), cropped(reference_pixels(whole), top)));
}

TEST_P(Kinds, PartialResumesAfterADamagedSegment) {
  const JpegSpec spec{.space = ColorSpace::gray, .restart_interval = 1, .progressive = true};
  const File whole = generate_jpeg(GetParam(), spec).file;
  File file = whole;
  const auto marker = file.begin() + static_cast<std::ptrdiff_t>(find_marker(file, 0xD1));
  file.erase(marker - 1);
  const Batch batch = decode_one(context_, file, {.mode = Mode::native, .partial = true});
  ASSERT_TRUE(batch.ok(0)) << batch.error(0).what();
  EXPECT_THAT(batch[0].warning(), testing::StartsWith("truncated: "));
  const Crop below{0, 16, 64, 48};
  EXPECT_TRUE(same(cropped(pixels_of(batch[0]), below), cropped(reference_pixels(whole), below)));
}

TEST_P(Kinds, EveryByteChanged) {
  std::vector<File> files;
  for (int round = 0; round < thoroughness(); ++round) {
    const File whole = small_file(round % 2 == 0 ? 0 : 2);
    // Files with many scans are slow on the emulator.
    const size_t stride = thoroughness() == 1 && find_marker(whole, 0xDA, 1) < whole.size() ? 3 : 1;
    for (size_t at = 0; at < whole.size(); at += stride) {
      files.emplace_back(whole)[at] ^=
          random_.one_in(4) ? random_.bits() : 1 << random_.between(0, 7);
    }
  }
  const Outcomes outcomes = check_damaged(files);
  EXPECT_GT(outcomes.on_kernels, 20);
  EXPECT_GT(outcomes.errors, 40);
}

TEST_P(Kinds, RandomFilesWithAlteredData) {
  std::vector<File> files;
  for (int i = 0; i < 12 * thoroughness(); ++i) {
    JpegSpec spec = random_jpeg_spec(random_, 100);
    spec.progressive = !random_.one_in(4);
    add_altered(files, generate_jpeg(GetParam(), spec).file, random_);
  }
  const Outcomes outcomes = check_damaged(files);
  EXPECT_GT(outcomes.on_kernels, 0);
  EXPECT_GT(outcomes.errors, 0);
}

INSTANTIATE_TEST_SUITE_P(Jpeg, Kinds,
                         testing::Values(Kind::progressive, Kind::deep_sequential,
                                         Kind::deep_progressive, Kind::lossless),
                         name_of);

TEST(MixedKinds, ShareOneBatch) {
  Random random(7);
  std::vector<File> files(30);
  for (File& file : files) {
    file =
        generate_jpeg(static_cast<Kind>(random.between(0, 4)), random_jpeg_spec(random, 60)).file;
  }
  Context context;
  const Batch batch = context.decode(sources_of(files), {.mode = Mode::native});
  for (size_t i = 0; i < files.size(); ++i) {
    ASSERT_TRUE(has_pixels(batch, i, reference_pixels(files[i]))) << i;
    EXPECT_EQ(batch[i].engine(), Engine::cuda);
  }
}

// Each row's bits are periodic, so a decoder that starts out of phase stays so until the row ends.
TEST(LosslessJpeg, RampsAreExactOnTheKernels) {
  Context context;
  for (const auto& [channels, restart_rows] : {std::pair(1, 0), {3, 0}, {1, 45}}) {
    Pixels ramp{1024 / channels, 100 * thoroughness(), channels, {}};
    for (size_t at = 0; at < ramp.index(0, ramp.height); ++at) {
      ramp.samples.push_back(at / channels % ramp.width * (4 + at % channels));
    }
    const auto adjust = [rows = restart_rows](jpeg_compress_struct& library) {
      library.restart_in_rows = rows;
      for (int c = 0; c < library.num_components; ++c) {
        library.comp_info[c].dc_tbl_no = c;
      }
    };
    const File file =
        turbo3::write(ramp, {.bits = 12, .lossless = turbo3::Lossless{}, .before_start = adjust});
    EXPECT_TRUE(has_pixels(
        decode_one(context, file, {.mode = Mode::native, .engine = Engine::cuda}), 0, ramp));
  }
}

// A deep grey file is decoded directly in the output buffer, if that buffer is aligned.
TEST(LosslessJpeg, DeepGrayIsExactInOutputsOfAnyAlignment) {
  Context context;
  const Pixels pixels = random_pixels(264, 9, 1, 14);
  for (int predictor = 1; predictor <= 7; ++predictor) {
    const File file = turbo3::write(pixels, {.bits = 14, .lossless = turbo3::Lossless{predictor}});
    for (const auto& [start, pitch] : {std::pair(0, 528), {0, 544}, {2, 544}, {0, 530}}) {
      const Buffer memory(gpu::MemoryKind::device, start + 8 * pitch + 528, 0);
      const ImageView out{memory.data() + start, 264, 9, 1, DType::uint16, pitch};
      EXPECT_TRUE(has_pixels(
          decode_one(context, file, {.mode = Mode::native, .engine = Engine::cuda, .out = {out}}),
          0, pixels))
          << predictor << ", " << start << ", " << pitch;
    }
  }
}

// At 12 bits libjpeg-turbo has only one code path, and both engines wrap as that path does.
TEST(DeepJpeg, QuantizersThatDriveSamplesOutOfRange) {
  Random random(1);
  std::vector<File> files;
  for (int i = 0; i < 60 * thoroughness(); ++i) {
    const File whole = generate_jpeg(Kind::deep_sequential, {.width = 8,
                                                             .height = 8,
                                                             .space = ColorSpace::gray,
                                                             .quality = random.between(30, 100),
                                                             .content = Content::noise,
                                                             .seed = random.bits()})
                           .file;
    files.push_back(with_random_quantizers(whole, random));
  }
  Context context;
  for (const Engine engine : kEngines) {
    const Batch batch = context.decode(sources_of(files), {.mode = Mode::native, .engine = engine});
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(has_pixels(batch, i, reference_pixels(files[i]))) << to_string(engine) << i;
    }
  }
}

// The file's last scans are missing, but an end marker declares it complete.
TEST(IncompleteProgressiveJpeg, IsLeftToLibjpegForBlockSmoothing) {
  Context context;
  for (const Kind kind : {Kind::progressive, Kind::deep_progressive}) {
    File file = generate_jpeg(kind, {.progressive = true}).file;
    file.resize(find_marker(file, 0xDA, 6));
    file.insert(file.end(), {0xFF, 0xD9});
    EXPECT_TRUE(failed_with(decode_one(context, file, {.engine = Engine::cuda}), 0,
                            ErrorKind::unsupported, "lowest frequencies"));
    const Batch batch = decode_one(context, file);
    EXPECT_TRUE(kind == Kind::progressive
                    ? has_pixels(batch, 0, libjpeg_pixels(file))
                    : failed_with(batch, 0, ErrorKind::unsupported, "lowest frequencies"));
  }
}

}  // namespace
}  // namespace pixrush::test
