// Tests that the kernels decode any PNG as libpng does, which the CPU engine uses.
#include <gmock/gmock.h>

#include "support/agreement.hpp"
#include "support/platform.hpp"
#include "support/png_files.hpp"
#include "support/png_kinds.hpp"

namespace pixrush::test {
namespace {

class PngKernels : public testing::Test {
 protected:
  Batch decode(std::span<const File> files, Engine engine) {
    const Device device = engine == Engine::cpu ? Device::cpu() : Device::cuda();
    return context_.decode(sources_of(files),
                           {.mode = Mode::native, .device = device, .engine = engine});
  }

  // Checks that both engines give the same pixels, and that both warn only if `warning` is given.
  testing::AssertionResult decodes(const File& file, std::string_view warning = "") {
    const Batch reference = decode({&file, 1}, Engine::cpu);
    const Batch batch = decode({&file, 1}, Engine::cuda);
    if (!reference.ok(0)) {
      return testing::AssertionFailure() << "libpng: " << reference.error(0).what();
    }
    if (batch.ok(0) && (batch[0].warning().find(warning) == std::string::npos ||
                        batch[0].warning().empty() != warning.empty() ||
                        reference[0].warning().empty() != warning.empty())) {
      return testing::AssertionFailure()
             << "warnings: " << batch[0].warning() << "; " << reference[0].warning();
    }
    return has_pixels(batch, 0, pixels_of(reference[0]));
  }

  testing::AssertionResult fails(const File& file, ErrorKind kind, std::string_view cause) {
    const testing::AssertionResult reference =
        failed_with(decode({&file, 1}, Engine::cpu), 0, kind);
    return reference ? failed_with(decode({&file, 1}, Engine::cuda), 0, kind, cause) : reference;
  }

  // Checks that the kernels fail with the cause, and that the CPU engine decodes with a warning.
  testing::AssertionResult is_left_to_cpu(const File& file, ErrorKind kind,
                                          std::string_view cause) {
    const Batch reference = decode({&file, 1}, Engine::cpu);
    if (!reference.ok(0) || reference[0].warning().empty()) {
      return testing::AssertionFailure() << "the CPU engine does not warn of it";
    }
    return failed_with(decode({&file, 1}, Engine::cuda), 0, kind, cause);
  }

  void expect_random_files(int batches, int batch_size, int max_side) {
    for (int round = 0; round < batches * thoroughness(); ++round) {
      vary_schedule(round);
      std::vector<PngSpec> specs;
      std::vector<File> files(batch_size);
      for (File& file : files) {
        file = make_png(specs.emplace_back(random_png_spec(random_, max_side)));
      }
      const Batch reference = decode(files, Engine::cpu);
      const Batch batch = decode(files, Engine::cuda);
      for (size_t i = 0; i < files.size(); ++i) {
        ASSERT_TRUE(has_pixels(batch, i, pixels_of(reference[i]))) << describe(specs[i]);
        EXPECT_EQ(batch[i].warning(), "") << describe(specs[i]);
      }
    }
  }

  // Writes a filter byte and three pixels, and leaves the block open.
  static DeflateWriter short_row(bool is_final = true) {
    DeflateWriter writer;
    writer.begin_fixed(is_final);
    for (const u32 byte : {0, 10, 20, 30}) {
      writer.symbol(byte);
    }
    return writer;
  }

  Random random_{6};
  Context context_;
};

TEST_F(PngKernels, SmallFilesOfEveryKindAreExact) { expect_random_files(6, 50, 90); }

TEST_F(PngKernels, LargerFilesOfEveryKindAreExact) { expect_random_files(4, 8, 500); }

TEST_F(PngKernels, EverySmallSizeIsExactWithAndWithoutInterlacing) {
  std::vector<File> files(size_t{9} * 9 * 2);
  for (int i = 0; i < std::ssize(files); ++i) {
    files[i] = make_png({1 + i % 9, 1 + i / 9 % 9, 0, random_.among({1, 4, 16}), i >= 9 * 9});
  }
  const Batch reference = decode(files, Engine::cpu);
  const Batch batch = decode(files, Engine::cuda);
  for (size_t i = 0; i < files.size(); ++i) {
    ASSERT_TRUE(has_pixels(batch, i, pixels_of(reference[i]))) << i;
  }
}

TEST_F(PngKernels, ModeOrientationAndCropAreAsOnTheCpuInABatchWithJpeg) {
  for (int round = 0; round < 8 * thoroughness(); ++round) {
    DecodeOptions options;
    options.mode = random_.among({Mode::rgb, Mode::bgr, Mode::gray, Mode::rgba, Mode::native});
    // Some of the 16-bit images are dark, so uint8 must be requested explicitly.
    const auto default_dtype =
        options.mode == Mode::native ? std::nullopt : std::optional(DType::uint8);
    options.dtype = random_.one_in(3) ? std::optional(DType::uint16) : default_dtype;
    options.device = random_.one_in(3) ? Device::cpu() : Device::cuda();
    std::vector<File> files(12);
    for (File& file : files) {
      const int orientation = random_.one_in(2) ? 1 : random_.between(2, 8);
      file = random_.one_in(4)
                 ? with_orientation(make_jpeg(random_jpeg_spec(random_, 60)), orientation)
                 : with_chunk(make_png(random_png_spec(random_, random_.one_in(9) ? 290 : 70)),
                              "eXIf", exif_with_orientation(orientation), random_.one_in(2));
      const ImageInfo info = context_.info(sources_of({&file, 1}))[0];
      options.crop.push_back(random_crop(random_, {info.width, info.height, 1, {}}));
    }
    options.engine = Engine::cpu;
    const Batch reference = context_.decode(sources_of(files), options);
    options.engine = Engine::cuda;
    const Batch batch = context_.decode(sources_of(files), options);
    for (size_t i = 0; i < files.size(); ++i) {
      ASSERT_TRUE(has_pixels(batch, i, pixels_of(reference[i]))) << round << ", " << i;
    }
  }
}

TEST_F(PngKernels, OneHugeBlockWithAnyCodesIsExact) {
  for (int round = 0; round < 4 * thoroughness(); ++round) {
    vary_schedule(round);
    EXPECT_TRUE(decodes(one_random_block(random_, 200'000).png())) << round;
  }
}

// The flat image's matches copy its first byte through all segments.
TEST_F(PngKernels, AnImageOfSeveralSegmentsIsExactAndHasItsChecksumChecked) {
  EXPECT_TRUE(
      decodes(make_png({.width = 700, .height = 410, .texture = Texture::matches, .filter = 0})));
  const PngSpec flat{
      .width = 3000, .height = 300, .color_type = 0, .texture = Texture::flat, .filter = 1};
  File stream = zlib_stream(flat, filtered_rows(flat));
  EXPECT_TRUE(decodes(png_from_stream(flat, stream)));
  stream.back() ^= 1;
  EXPECT_TRUE(is_left_to_cpu(png_from_stream(flat, stream), ErrorKind::malformed, "data check"));
}

TEST_F(PngKernels, LongRunsOfFixedAndOfStoredBlocksAreExact) {
  EXPECT_TRUE(
      decodes(make_png({.width = 400, .height = 200, .strategy = Z_FIXED, .memory_level = 2})));
  EXPECT_TRUE(decodes(make_png({.width = 400, .height = 200, .level = 0})));
}

TEST_F(PngKernels, ThousandsOfEmptyBlocksChangeNothing) {
  DeflateWriter writer = short_row(false);
  for (int i = 0; i < 20000; ++i) {
    writer.end_block();
    if (i < 500) {
      writer.stored({});
    }
    writer.begin_fixed(i == 19999);
  }
  writer.match(258, 3);
  writer.end_block();
  EXPECT_TRUE(decodes(writer.png()));
}

// The search finds no start in such blocks, so each block takes a round.
TEST_F(PngKernels, AStreamThatWouldTakeTooLongIsLeftToTheCpu) {
  if (is_emulated()) {
    GTEST_SKIP() << "it takes minutes on the emulator";
  }
  DeflateWriter writer = short_row(false);
  for (int i = 0; i < 30000; ++i) {
    writer.end_block();
    writer.stored({7});
    writer.begin_fixed(i == 29999);
  }
  writer.end_block();
  const File file = writer.png();
  EXPECT_TRUE(
      failed_with(decode({&file, 1}, Engine::cuda), 0, ErrorKind::unsupported, "take too long"));
  EXPECT_TRUE(has_pixels(decode({&file, 1}, Engine::automatic), 0,
                         pixels_of(decode({&file, 1}, Engine::cpu)[0])));
}

// The inner stream's block headers are valid, so false chains start at them.
TEST_F(PngKernels, PixelsThatAreThemselvesADeflateStreamAreExact) {
  const PngSpec inner{.width = 300, .height = 150, .memory_level = 5};
  const File bytes = zlib_stream(inner, filtered_rows(inner));
  DeflateWriter writer = short_row(false);
  writer.end_block();
  for (auto at = bytes.begin(); bytes.end() - at > 9000; at += 9000) {
    writer.stored({at, at + 9000});
    writer.begin_dynamic(random_code_lengths(random_, 286), random_code_lengths(random_, 30));
    writer.match(100, 5000);
    writer.end_block();
  }
  writer.stored({}, true);
  EXPECT_TRUE(decodes(writer.png()));
}

TEST_F(PngKernels, ACodeMayBeIncompleteOnlyIfItIsOneBit) {
  std::vector<u8> literals(258);
  literals[0] = 1;
  literals[256] = literals[257] = 2;
  const auto file = [&](const std::vector<u8>& distances) {
    DeflateWriter writer;
    writer.begin_dynamic(literals, distances, true);
    writer.symbol(0);
    writer.match(3, 1);
    writer.end_block();
    return writer.png();
  };
  EXPECT_TRUE(decodes(file({1})));
  EXPECT_TRUE(fails(file({0}), ErrorKind::malformed, "invalid code in row 0 of 1"));
  EXPECT_TRUE(fails(file({2}), ErrorKind::malformed, "invalid block header"));
  EXPECT_TRUE(fails(file({2, 2}), ErrorKind::malformed, "invalid block header"));
  EXPECT_TRUE(fails(file({1, 1, 1}), ErrorKind::malformed, "invalid block header"));
}

TEST_F(PngKernels, AMatchMayReachTheFirstByteAndNoFurther) {
  const auto file = [](u32 distance) {
    DeflateWriter writer = short_row();
    writer.match(20, distance);
    writer.end_block();
    return writer.png();
  };
  EXPECT_TRUE(decodes(file(4)));
  EXPECT_TRUE(fails(file(5), ErrorKind::malformed, "too far back"));
  EXPECT_TRUE(fails(file(32768), ErrorKind::malformed, "too far back"));
}

TEST_F(PngKernels, AWindowThatIsDeclaredTooSmallChangesNothing) {
  const PngSpec spec{.width = 100, .height = 100, .texture = Texture::matches};
  File stream = zlib_stream(spec, filtered_rows(spec));
  stream[0] = 0x08;
  stream[1] = 0x1D;
  EXPECT_TRUE(decodes(png_from_stream(spec, stream)));
}

TEST_F(PngKernels, TooMuchDataWarnsAndTooLittleIsTruncated) {
  const DeflateWriter writer = one_random_block(random_, 9000);
  for (const int more : {1, 2, 300, 5000}) {
    EXPECT_TRUE(decodes(writer.png(-more), "Too much image data")) << more;
    EXPECT_TRUE(fails(writer.png(more), ErrorKind::truncated, "shorter than the header says"))
        << more;
  }
}

TEST_F(PngKernels, HugeExcessDataTakesNoMemory) {
  DeflateWriter writer = short_row();
  for (int i = 0; i < 40000; ++i) {
    writer.match(258, 1);
  }
  writer.end_block();
  EXPECT_TRUE(decodes(png_from_stream({100, 1, 0}, writer.stream()), "Too much image data"));
  EXPECT_LT(context_.memory_use().workspace_bytes, writer.inflated().size() / 2);
}

TEST_F(PngKernels, DamageInExcessDataOnlyWarns) {
  DeflateWriter writer = short_row();
  writer.symbol(286);
  EXPECT_TRUE(decodes(writer.png(-1), "Too much image data"));
  EXPECT_TRUE(is_left_to_cpu(writer.png(), ErrorKind::malformed, "invalid code"));
}

TEST_F(PngKernels, AnInvalidTruncatedHeaderInExcessDataIsLeftToTheCpu) {
  DeflateWriter writer = short_row(false);
  writer.end_block();
  writer.begin_dynamic(std::vector<u8>(286, 1), {1});
  File stream = writer.stream();
  stream.resize(stream.size() - 50);
  const File file = png_from_stream({2, 1, 0}, stream);
  EXPECT_NE(decode({&file, 1}, Engine::cpu)[0].warning(), "");
  EXPECT_FALSE(decode({&file, 1}, Engine::cuda).ok(0));
}

TEST_F(PngKernels, TransparencyThatComesBeforeAPaletteIsDropped) {
  const File file = with_chunk(with_chunk(make_png({.texture = Texture::flat}), "PLTE", "rgb"),
                               "tRNS", std::string(6, 0));
  EXPECT_TRUE(decodes(file, "tRNS"));
  EXPECT_EQ(decode({&file, 1}, Engine::cuda)[0].mode(), Mode::rgb);
}

TEST_F(PngKernels, EachKindOfDamageIsNamed) {
  const PngSpec spec{.width = 90, .height = 100, .chunk_bytes = 20000};
  const File rows = filtered_rows(spec);
  const File stream = zlib_stream(spec, rows);
  const auto changed = [](File bytes, size_t at, u8 bits) {
    bytes.at(at) ^= bits;
    return bytes;
  };
  using enum ErrorKind;
  EXPECT_TRUE(is_left_to_cpu(png_from_stream(spec, changed(stream, stream.size() - 1, 1)),
                             malformed, "data check"));
  EXPECT_TRUE(fails(png_from_stream(spec, changed(stream, 1, 1)), malformed, "zlib header"));
  EXPECT_TRUE(fails(png_from_stream(spec, changed(stream, 2, 2)), malformed,
                    "block header in row 0 of 100"));
  EXPECT_TRUE(fails(png_from_stream(spec, zlib_stream(spec, changed(rows, 271 * 70, 8))), malformed,
                    "filter"));
  EXPECT_TRUE(is_left_to_cpu(png_from_stream(spec, {stream.begin(), stream.end() - 1}), truncated,
                             "the data ends"));
  EXPECT_TRUE(fails(png_from_stream(spec, {stream.begin(), stream.end() - 500}), truncated,
                    "ends in row 96 of 100"));
  const File file = png_from_stream(spec, stream);
  EXPECT_TRUE(fails(changed(file, file.size() - 13, 1), malformed, "CRC"));
  EXPECT_TRUE(fails(changed(file, 5000, 1), malformed, "CRC"));
}

TEST_F(PngKernels, DamageAfterThePixelsOnlyWarns) {
  const PngSpec spec;
  File stream = zlib_stream(spec, filtered_rows(spec));
  const File file = png_from_stream(spec, stream);
  stream.push_back(0);
  EXPECT_TRUE(decodes(png_from_stream(spec, stream), "Extra compressed data"));
  EXPECT_TRUE(decodes({file.begin(), file.end() - 5}, "ends before its end chunk"));
  for (const std::string type : {"tEXt", "IDAT"}) {
    File longer = with_chunk(file, type, "", true);
    EXPECT_TRUE(decodes(longer)) << type;
    longer[longer.size() - 13] ^= 1;
    EXPECT_TRUE(decodes(longer, type + ": CRC error"));
  }
}

TEST_F(PngKernels, AnAnimationGivesItsDefaultImage) {
  const File still = make_png(PngSpec{});
  const File frame = zlib_stream({}, filtered_rows({.seed = 2}));
  const File file = with_chunk(with_chunk(still, "acTL", big_endian(1) + big_endian(0)), "fdAT",
                               big_endian(0) + std::string(as_text(frame)), true);
  EXPECT_TRUE(has_pixels(decode({&file, 1}, Engine::cuda), 0,
                         pixels_of(decode({&still, 1}, Engine::cpu)[0])));
}

// The checksums are valid, so that only the kernels' other checks can find the damage.
TEST_F(PngKernels, AlteredStreamsAreAcceptedAndRejectedAsByLibpng) {
  int accepted = 0;
  int rejected = 0;
  for (int round = 0; round < 5 * thoroughness(); ++round) {
    vary_schedule(round);
    std::vector<File> files(60);
    for (File& file : files) {
      const PngSpec spec = random_png_spec(random_, 60);
      File stream = zlib_stream(spec, filtered_rows(spec));
      for (int changes = random_.between(1, 3); changes > 0; --changes) {
        const size_t reach = std::min<size_t>(stream.size(), random_.one_in(2) ? 60 : ~0U);
        stream[random_.bits() % reach] ^= 1 << random_.between(0, 7);
      }
      file = with_valid_checksums(png_from_stream(spec, stream));
    }
    const Batch reference = decode(files, Engine::cpu);
    const Batch batch = decode(files, Engine::cuda);
    for (size_t i = 0; i < files.size(); ++i) {
      SCOPED_TRACE(testing::Message() << round << ", " << i);
      if (batch.ok(i) || (reference.ok(i) && reference[i].warning().empty())) {
        ASSERT_TRUE(reference.ok(i)) << reference.error(i).what();
        ASSERT_TRUE(has_pixels(batch, i, pixels_of(reference[i])));
      }
      ++(batch.ok(i) ? accepted : rejected);
    }
  }
  EXPECT_GT(accepted, 30);
  EXPECT_GT(rejected, 100);
}

TEST_F(PngKernels, ASideOfOverAMillionPixelsIsLeftToTheCpu) {
  const File file = make_png({.width = 1'000'001, .height = 1, .color_type = 0, .bits = 1});
  EXPECT_TRUE(failed_with(decode({&file, 1}, Engine::cuda), 0, ErrorKind::too_large, "sides"));
  EXPECT_EQ(decode({&file, 1}, Engine::automatic)[0].engine(), Engine::cpu);
}

}  // namespace
}  // namespace pixrush::test
