// Tests that both engines write exactly the bytes that libjpeg-turbo 3 writes.
#include <gmock/gmock.h>

#include <algorithm>

#include "core/fail.hpp"
#include "pixel/convert.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"
#include "support/turbo3.hpp"

namespace pixrush::test {
namespace {

struct LosslessCase {
  Pixels pixels;
  int bits = 16;
  DType dtype = DType::uint16;
  Mode mode = Mode::gray;
  MemoryLayout layout{};
};

File reference_lossless(const LosslessCase& each, const EncodeOptions& options) {
  turbo3::WriteOptions write_options{
      .bits = options.bits.value_or(each.bits),
      .lossless = turbo3::Lossless{options.predictor.value_or(1)},
      .before_start = [&](jpeg_compress_struct& to) { to.restart_interval = options.restart; }};
  if (each.mode == Mode::rgba || each.mode == Mode::ycbcr) {
    write_options.input_space = JCS_UNKNOWN;
  }
  File file = turbo3::write(each.pixels, write_options);
  if (each.mode != Mode::ycbcr) {
    return file;
  }
  // libjpeg-turbo cannot read its own lossless YCbCr, whose chroma it codes with a table that the
  // scan does not name. So the file is written with an unknown colour space, and marked as YCbCr
  // here.
  for (size_t c = 0; c < 3; ++c) {
    ++file[find_marker(file, 0xC3) + 10 + 3 * c];
    ++file[find_marker(file, 0xDA) + 5 + 2 * c];
  }
  file = with_segment(file, 0xEE, {"Adobe\0\x64\0\0\0\0\1", 12});
  return with_segment(file, 0xE0, {"JFIF\0\1\1\0\0\1\0\1\0\0", 14});
}

class LosslessEncode : public testing::Test {
 protected:
  // Returns a random walk whose steps have up to `step_bits`, so that any category may be the most
  // frequent.
  Pixels walk(int width, int height, int channels, int bits, int step_bits) {
    Pixels pixels{width, height, channels, {}};
    unsigned level = random_.bits();
    while (pixels.samples.size() < pixels.index(0, height)) {
      const int size = random_.between(0, step_bits);
      level +=
          random_.one_in(50) ? 1U << (bits - 1) : random_.bits() % (1U << size) - (1U << size) / 2;
      pixels.samples.push_back(level % (1U << bits));
    }
    return pixels;
  }

  LosslessCase random_case(int width, int height) {
    using enum Mode;
    const Mode mode = random_.among({gray, gray, gray, gray_alpha, rgb, bgr, ycbcr, rgba, cmyk});
    const int channels = mode == ycbcr ? 3 : pixel::channels_of(mode);
    const int bits = random_.one_in(3) ? random_.among({8, 16}) : random_.between(2, 16);
    return {walk(width, height, channels, bits, random_.between(0, bits)), bits,
            bits > 8 || random_.one_in(4) ? DType::uint16 : DType::uint8, mode,
            random_memory_layout(random_)};
  }

  EncodedBatch encode(const std::vector<LosslessCase>& cases, EncodeOptions options,
                      Engine engine) {
    std::vector<StridedImage> memory;
    ImageList list;
    for (const LosslessCase& each : cases) {
      memory.emplace_back(each.pixels, each.dtype, each.mode, each.layout).add_to(list, each.bits);
    }
    options.lossless = true;
    options.engine = engine;
    return context_.encode(list, Format::jpeg, options);
  }

  void expect_exact(const std::vector<LosslessCase>& cases, const EncodeOptions& options) {
    const EncodedBatch by_cuda = encode(cases, options, Engine::cuda);
    const EncodedBatch by_cpu = encode(cases, options, Engine::cpu);
    for (size_t i = 0; i < cases.size() && !HasFailure(); ++i) {
      const Pixels& pixels = cases[i].pixels;
      SCOPED_TRACE(concat(pixels.width, " x ", pixels.height, " of ", to_string(cases[i].mode),
                          ", ", cases[i].bits, " bits, predictor ", options.predictor.value_or(0),
                          ", restart ", options.restart));
      const File expected = reference_lossless(cases[i], options);
      EXPECT_TRUE(has_bytes(by_cuda, i, expected));
      EXPECT_TRUE(has_bytes(by_cpu, i, expected));
      const auto unconverted = [](auto& from) { from.out_color_space = from.jpeg_color_space; };
      EXPECT_TRUE(same(turbo3::read(expected, unconverted).pixels, pixels));
      EXPECT_TRUE(
          has_pixels(decode_one(context_, expected, {.mode = Mode::native, .engine = Engine::cpu}),
                     0, pixels));
    }
  }

  Random random_{1};
  Context context_;
};

TEST_F(LosslessEncode, RandomImagesAreExact) {
  for (int round = 0; round < 42 * thoroughness() && !HasFailure(); ++round) {
    vary_schedule(round);
    const auto side = [&] { return random_.between(1, random_.among({2, 40, 130})); };
    const int width = side();
    const EncodeOptions options{.restart = random_.one_in(2) ? width * random_.between(1, 20) : 0,
                                .predictor = round % 7 + 1};
    std::vector<LosslessCase> cases;
    std::generate_n(std::back_inserter(cases), 5,
                    [&] { return random_case(options.restart > 0 ? width : side(), side()); });
    expect_exact(cases, options);
  }
}

TEST_F(LosslessEncode, LongSidesAndAlignedSizesAreExact) {
  expect_exact({random_case(65500, 1),
                random_case(1, 65500),
                {walk(1024, 3, 1, 16, 9)},
                random_case(700, 500)},
               {.predictor = 6});
  expect_exact({{walk(512, 9, 1, 16, 4)}}, {.restart = 1024});
}

// Category counts that are powers of two make a tree deeper than the longest code. A code and its
// value then take up to 31 bits.
TEST_F(LosslessEncode, TheLongestCodesAreExact) {
  Pixels pixels{512, 257, 1, {}};
  std::vector<int> steps = {32768};
  for (int category = 15; category > 0; --category) {
    steps.insert(steps.end(), 1 << (16 - category), (1 << category) - 1);
  }
  steps.resize(pixels.index(0, pixels.height));
  for (const int step : steps) {
    const size_t at = pixels.samples.size();
    const int before = at == 0 ? 32768 : pixels.samples[at - (at % 512 == 0 ? 512 : 1)];
    pixels.samples.push_back(before + step);
  }
  const File file = reference_lossless({pixels}, {});
  ASSERT_GT(file[find_marker(file, 0xC4) + 4 + 16], 1) << "too few codes have 16 bits";
  expect_exact({{pixels}}, {});
}

TEST_F(LosslessEncode, NoiseGrowsAndIsExact) {
  Pixels noise{150, 90, 1, std::vector<u16>(150 * 90)};
  std::ranges::generate(noise.samples, [&] { return random_.bits(); });
  ASSERT_GT(reference_lossless({noise}, {}).size(), 2 * noise.samples.size());
  expect_exact({{noise}}, {});
}

TEST_F(LosslessEncode, AnOutOfRangeSampleFailsOnlyItsImage) {
  const LosslessCase good{walk(50, 60, 1, 12, 5)};
  LosslessCase bad = good;
  bad.pixels.samples.back() = 5000;
  for (const Engine engine : {Engine::cuda, Engine::cpu, Engine::automatic}) {
    const EncodedBatch files = encode({good, bad, good}, {.bits = 12}, engine);
    EXPECT_TRUE(failed_with(files, 1, ErrorKind::invalid_argument,
                            "need 13 bits, and the file is to have 12"));
    EXPECT_TRUE(has_bytes(files, 0, reference_lossless(good, {.bits = 12})));
    EXPECT_TRUE(has_bytes(files, 2, reference_lossless(good, {.bits = 12})));
  }
}

TEST_F(LosslessEncode, MetadataIsKept) {
  const std::string exif = exif_with_orientation(6);
  const File icc(70'000, 7);
  for (const Engine engine : {Engine::cuda, Engine::cpu}) {
    const EncodedBatch files =
        encode({{walk(5, 6, 1, 16, 5)}}, {.exif = {as_bytes(exif)}, .icc = {icc}}, engine);
    const Source source = Source::memory(files[0].bytes());
    const ImageInfo info = context_.info({&source, 1})[0];
    EXPECT_EQ(info.kind, FileKind::jpeg_lossless);
    EXPECT_EQ(info.orientation, 6);
    EXPECT_EQ(info.icc, icc);
  }
}

TEST_F(LosslessEncode, InvalidOptionsAreErrors) {
  const std::vector<LosslessCase> cases = {{walk(5, 6, 1, 16, 5)}, {walk(6, 5, 1, 16, 5)}};
  for (const auto& [options, cause] :
       {std::pair(EncodeOptions{.quality = 90}, "quality is for lossy"),
        {{.subsampling = Subsampling::s444}, "subsampling is for"},
        {{.progressive = true}, "progressive is for"},
        {{.predictor = 0}, "predictor is 0"},
        {{.predictor = 8}, "predictor is 8"},
        {{.bits = 1}, "bits is 1"},
        {{.bits = 17}, "bits is 17"}}) {
    EXPECT_THAT(thrown_by([&] { encode(cases, options, Engine::cpu); }), testing::HasSubstr(cause));
  }
  EXPECT_THAT(thrown_by([&] { context_.encode({}, Format::jpeg, {.bits = 12}); }),
              testing::HasSubstr("lossless is not set"));
  EXPECT_THAT(thrown_by([&] { context_.encode({}, Format::png, {.lossless = true}); }),
              testing::HasSubstr("lossless is for JPEG"));
  const EncodedBatch files = encode(cases, {.restart = 10}, Engine::automatic);
  EXPECT_TRUE(files.ok(0));
  EXPECT_TRUE(failed_with(files, 1, ErrorKind::invalid_argument, "no multiple of the width 6"));
}

}  // namespace
}  // namespace pixrush::test
