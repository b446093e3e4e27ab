// Tests that both engines write exactly the bytes that libjpeg-turbo writes.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "support/encoded.hpp"
#include "support/platform.hpp"
#include "support/shared_data.hpp"

namespace pixrush::test {
namespace {

using bench::Canvas;
using jpeg::ColorSpace;

constexpr std::array kSubsamplings = {Subsampling::s444, Subsampling::s422, Subsampling::s420,
                                      Subsampling::s440};

std::string describe(const EncodeOptions& options) {
  return concat("quality ", options.quality.value_or(0), ", ", options.tables.size(), " tables, ",
                options.subsampling ? to_string(*options.subsampling) : "default sampling",
                options.optimize ? ", optimised" : "", ", restart ", options.restart, ", engine ",
                to_string(options.engine));
}

// Encodes the images on both engines, and compares the files with libjpeg-turbo's.
void expect_exact(Context& context, const std::vector<Canvas>& pictures, EncodeOptions options,
                  const std::function<MemoryLayout()>& make_layout = {}) {
  std::vector<StridedImage> memory;
  std::vector<File> expected;
  ImageList list;
  for (const Canvas& picture : pictures) {
    memory.emplace_back(picture, make_layout ? make_layout() : MemoryLayout()).add_to(list);
    expected.push_back(reference_jpeg(picture, options));
  }
  for (const Engine engine : {Engine::cuda, Engine::cpu}) {
    options.engine = engine;
    const EncodedBatch files = context.encode(list, Format::jpeg, options);
    for (size_t i = 0; i < pictures.size(); ++i) {
      ASSERT_TRUE(has_bytes(files, i, expected[i]))
          << pictures[i].width << " x " << pictures[i].height << " x " << pictures[i].channels
          << ", " << describe(options);
      ASSERT_EQ(files[i].engine(), engine);
    }
  }
}

class RandomEncode : public testing::TestWithParam<unsigned> {
 protected:
  Canvas random_picture(int max_side) {
    using enum Content;
    const auto side = [&] { return random_.between(1, random_.one_in(4) ? 17 : max_side); };
    return paint({.width = side(),
                  .height = side(),
                  .space = random_.among({ColorSpace::gray, ColorSpace::ycbcr, ColorSpace::ycbcr,
                                          ColorSpace::ycbcr, ColorSpace::cmyk}),
                  .content = random_.among({noise, flat, patches, landscape, checkers}),
                  .seed = static_cast<unsigned>(random_.between(1, 12))},
                 random_);
  }

  EncodeOptions random_options() {
    EncodeOptions options{.optimize = random_.one_in(3)};
    if (random_.one_in(5)) {
      options.tables.resize(random_.between(1, 4));
      const int largest = random_.among({2, 30, 255});
      for (QuantizationTable& table : options.tables) {
        std::ranges::generate(table, [&] { return random_.between(1, largest); });
      }
    } else if (!random_.one_in(10)) {
      options.quality = random_.one_in(4) ? random_.among({1, 100}) : random_.between(1, 100);
    }
    if (!random_.one_in(5)) {
      options.subsampling = kSubsamplings.at(random_.between(0, 3));
    }
    if (random_.one_in(2)) {
      options.restart = random_.between(1, random_.among({3, 12, 70, 65535}));
    }
    return options;
  }

  void check_batches(int batches, int batch_size, int max_side) {
    for (int round = 0; round < batches * thoroughness() && !HasFailure(); ++round) {
      vary_schedule(GetParam() + round);
      std::vector<Canvas> pictures;
      std::generate_n(std::back_inserter(pictures), batch_size,
                      [&] { return random_picture(max_side); });
      expect_exact(context_, pictures, random_options(),
                   [this] { return random_memory_layout(random_); });
    }
  }

  Random random_{GetParam()};
  Context context_;
};

TEST_P(RandomEncode, SmallImagesAreExact) { check_batches(20, 8, 90); }

TEST_P(RandomEncode, LargerImagesAreExact) { check_batches(4, 2, 700); }

INSTANTIATE_TEST_SUITE_P(Seeds, RandomEncode, testing::Values(1, 2, 3));

class Encoding : public testing::Test {
 protected:
  Canvas noise(int width, int height, ColorSpace space = ColorSpace::ycbcr) {
    return paint({.width = width, .height = height, .space = space, .content = Content::noise},
                 random_);
  }

  Random random_{7};
  Context context_;
};

TEST_F(Encoding, PartialMcusArePaddedAsInLibjpeg) {
  std::vector<Canvas> pictures;
  for (int side = 1; side <= 33; ++side) {
    pictures.push_back(noise(side, 34 - side));
    pictures.push_back(noise(side, side));
  }
  for (const Subsampling subsampling : kSubsamplings) {
    expect_exact(context_, pictures, {.quality = 97, .subsampling = subsampling});
  }
}

TEST_F(Encoding, TheLongestSidesAreExact) {
  expect_exact(context_, {noise(65500, 1), noise(1, 65500, ColorSpace::gray)}, {.restart = 65535});
}

// Each block is one DCT basis function at full amplitude. That gives the largest coefficients, and
// the longest runs of zeros before them.
TEST_F(Encoding, ExtremeCoefficientsAreExact) {
  Canvas waves(64, 128, 3);
  const auto wave = [](int position) {
    return std::cos((2 * (position % 8) + 1) * (position / 8 % 8) * std::numbers::pi / 16);
  };
  Canvas squared = waves;
  for (int y = 0; y < waves.height; ++y) {
    for (int x = 0; x < waves.width; ++x) {
      const double value = wave(x) * wave(y) * (y < 64 ? 1 : -1);
      for (int c = 0; c < 3; ++c) {
        waves.at(x, y)[c] = static_cast<u8>(std::lround(127.5 + 127.5 * value));
        squared.at(x, y)[c] = (value > 0) == (c < 2) ? 255 : 0;
      }
    }
  }
  for (const int quality : {100, 80}) {
    for (const bool optimize : {false, true}) {
      expect_exact(context_, {waves, squared},
                   {.quality = quality, .subsampling = Subsampling::s444, .optimize = optimize});
    }
  }
}

// Flat blocks of every level give each divisor quotients that lie exactly between two integers.
TEST_F(Encoding, EveryDivisorRoundsAsInLibjpeg) {
  Canvas levels(256 * 8, 8, 4);
  for (size_t i = 0; i < levels.samples.size(); ++i) {
    levels.samples[i] = i / 32 % 256;
  }
  for (int first = 1; first < 256; first += 4) {
    EncodeOptions options;
    for (int divisor = first; divisor < first + 4; ++divisor) {
      options.tables.emplace_back().fill(std::min(divisor, 255));
    }
    expect_exact(context_, {levels}, options);
  }
}

// Symbol counts that follow the Fibonacci numbers make a tree deeper than the longest code.
TEST_F(Encoding, CodeLengthsAreLimitedAsInLibjpeg) {
  constexpr int kSymbols = 19;
  std::vector<int> frequencies;
  for (int zigzag = 1, count = 1, next = 2; zigzag <= kSymbols; ++zigzag) {
    frequencies.insert(frequencies.end(), count, zigzag);
    count = std::exchange(next, count + next);
  }
  Canvas canvas(8 * 128, 8 * divide_up(std::ssize(frequencies), 128), 1);
  std::ranges::fill(canvas.samples, 128);
  for (int block = 0; block < std::ssize(frequencies); ++block) {
    // The symbols have ten run lengths, each with two sizes.
    const int position = jpeg::natural_index((frequencies[block] + 1) / 2);
    const double amplitude = frequencies[block] % 2 == 0 ? 30 : 60;
    for (int i = 0; i < 64; ++i) {
      const auto wave = [](int at, int frequency) {
        return std::cos((2 * at + 1) * frequency * std::numbers::pi / 16);
      };
      *canvas.at(block % 128 * 8 + i % 8, block / 128 * 8 + i / 8) = static_cast<u8>(
          std::lround(128 + amplitude * wave(i % 8, position % 8) * wave(i / 8, position / 8)));
    }
  }
  EncodeOptions options{.optimize = true};
  options.tables.emplace_back().fill(120);
  const File file = reference_jpeg(canvas, options);
  ASSERT_GT(file[find_marker(file, 0xC4, 1) + 4 + 16], 2) << "too few codes have 16 bits";
  expect_exact(context_, {canvas}, options);
}

TEST_F(Encoding, NoiseAtQuality100GrowsAndIsExact) {
  const std::vector<Canvas> pictures = {noise(200, 160), bench::black(100, 90), noise(150, 170)};
  EncodeOptions options{.quality = 100, .subsampling = Subsampling::s444};
  ASSERT_GT(reference_jpeg(pictures[0], options).size(), pictures[0].samples.size());
  expect_exact(context_, pictures, options);
  options.optimize = true;
  options.restart = 1;
  expect_exact(context_, pictures, options);
}

TEST_F(Encoding, MetadataUpToItsLimitsIsExact) {
  for (const auto& [exif_bytes, icc_bytes] :
       {std::pair(26, 0), {0, 1}, {65527, 65519}, {100, 65520}, {0, 200'000}}) {
    const File exif = noise(exif_bytes + 1, 1, ColorSpace::gray).samples;
    const File icc = noise(icc_bytes + 1, 1, ColorSpace::gray).samples;
    expect_exact(context_, {noise(20, 20), noise(9, 9, ColorSpace::cmyk)},
                 {.optimize = icc_bytes % 2 == 1,
                  .exif = {Bytes(exif).subspan(1)},
                  .icc = {Bytes(icc).subspan(1)}});
  }
}

class EncodeSet : public SharedData, public testing::WithParamInterface<std::string> {};

TEST_P(EncodeSet, AllImagesAreExact) {
  Context context;
  std::vector<Canvas> pictures;
  for (const ExpectedRow& row : expectations("bench")) {
    if (row.path.parent_path().filename() == GetParam()) {
      const Image image =
          context.decode(Source::file(row.path), {.device = Device::cpu(), .engine = Engine::cpu});
      Canvas& canvas = pictures.emplace_back(image.width(), image.height());
      std::copy_n(static_cast<const u8*>(image.data()), canvas.samples.size(),
                  canvas.samples.begin());
    }
  }
  ASSERT_FALSE(pictures.empty());
  expect_exact(context, pictures, {.quality = 90});
  // The emulator takes seconds for each large image.
  pictures.resize(thoroughness() > 1 ? pictures.size() : divide_up(pictures.size(), 8), {1, 1});
  expect_exact(context, pictures, {.quality = 90, .optimize = true});
}

INSTANTIATE_TEST_SUITE_P(Bench, EncodeSet, testing::Values("web", "hd", "uhd", "screens"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace pixrush::test
