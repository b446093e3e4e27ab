// Compares the engines with each other and with known values. The Python tests compare both with
// Pillow.
#include <gmock/gmock.h>

#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::adjusting {
namespace {

using testing::ElementsAre;

// Each step is left out, or has one value for all images, or one for each.
AdjustOptions any_options(Random& random, size_t images) {
  AdjustOptions options{.rounding = random.among({Rounding::pillow12, Rounding::pillow13_1})};
  const auto draw = [&]<class T>(std::vector<T>& values, int min, int max, double unit) {
    for (auto left = random.among<size_t>({0, 0, 0, 1, images}); left > 0; --left) {
      values.push_back(static_cast<T>(random.between(min, max) * unit));
    }
  };
  draw(options.brightness, 5, 20, 0.1);
  draw(options.contrast, 2, 20, 0.1);
  draw(options.saturation, 0, 20, 0.1);
  draw(options.hue, -32, 32, 1.0 / 64);
  draw(options.sharpness, 0, 30, 0.1);
  draw(options.posterize, 2, 8, 1);
  draw(options.solarize, 0, 512, 0.5);
  draw(options.autocontrast, 0, 2, 1);
  draw(options.equalize, 0, 2, 1);
  draw(options.invert, 0, 2, 1);
  return options;
}

// The samples span only some of the levels, so that `autocontrast` has something to do.
Samples dull_noise(Random& random, int width, int height, int channels) {
  Samples image(width, height, channels, DType::uint8);
  const int darkest = random.between(0, 100);
  const int brightest = random.between(darkest, 255);
  std::ranges::generate(image.bytes, [&] { return random.between(darkest, brightest); });
  return image;
}

TEST(Adjust, GivesKnownValuesOnBothEngines) {
  Samples image(2, 1, 4, DType::uint8);
  image.bytes = {200, 0, 0, 9, 51, 51, 51, 130};
  Context context;
  for (const Engine engine : kEngines) {
    const auto adjusted = [&](const AdjustOptions& options) {
      return Samples(context.adjust(image.view(), options, {.engine = engine})[0]).bytes;
    };
    EXPECT_EQ(adjusted({}), image.bytes);
    EXPECT_THAT(adjusted({.brightness = {1.25}}), ElementsAre(250, 0, 0, 9, 64, 64, 64, 130));
    EXPECT_THAT(adjusted({.brightness = {1.25}, .rounding = Rounding::pillow12}),
                ElementsAre(250, 0, 0, 9, 63, 63, 63, 130));
    EXPECT_THAT(adjusted({.contrast = {0}}), ElementsAre(56, 56, 56, 9, 56, 56, 56, 130));
    EXPECT_THAT(adjusted({.saturation = {0}}), ElementsAre(60, 60, 60, 9, 51, 51, 51, 130));
    EXPECT_THAT(adjusted({.hue = {0.334}}), ElementsAre(0, 200, 0, 9, 51, 51, 51, 130));
    EXPECT_THAT(adjusted({.posterize = {3}}), ElementsAre(192, 0, 0, 9, 32, 32, 32, 130));
    EXPECT_THAT(adjusted({.solarize = {52}}), ElementsAre(55, 0, 0, 9, 51, 51, 51, 130));
    EXPECT_THAT(adjusted({.brightness = {2}, .autocontrast = {true}, .invert = {true}}),
                ElementsAre(0, 255, 255, 9, 255, 0, 0, 130));
  }
}

TEST(Adjust, TheKernelsMatchTheCpuInEveryLayout) {
  Random random(1);
  Context context;
  for (int round = 0; round < 60 * thoroughness(); ++round) {
    vary_schedule(round);
    // The large images have several blocks that add to one histogram.
    const bool is_large = round % 13 == 0;
    const int width = is_large ? random.between(150, 200) : random.between(1, 45);
    const int height = is_large ? random.between(120, 150) : random.between(1, 30);
    const int channels = std::array{3, 1, 3, 2, 4}[round % 5];
    std::vector<Samples> images;
    std::generate_n(std::back_inserter(images), random.between(1, 3),
                    [&] { return dull_noise(random, width, height, channels); });
    const AdjustOptions options = any_options(random, images.size());
    ASSERT_TRUE(engines_agree(random, images,
                              round % 5 == 0 ? std::optional(Mode::bgr) : std::nullopt,
                              [&](const ImageList& list, const RunOptions& run) {
                                return context.adjust(list, options, run);
                              }))
        << round;
  }
}

TEST(Adjust, TheKernelsMatchTheCpuOnAMixedBatch) {
  Random random(2);
  Context context;
  for (int round = 0; round < 6 * thoroughness(); ++round) {
    std::vector<OnGpu> inputs;
    ImageList list;
    list.add_missing();
    for (int i = 0; i < 8; ++i) {
      const int width = random.between(1, 40);
      const int height = random.between(1, 20);
      list.add(inputs.emplace_back(dull_noise(random, width, height, 1 + i % 4), i % 3, i).view());
    }
    const AdjustOptions options = any_options(random, list.size());
    const Batch expected = context.adjust(list, options, {.engine = Engine::cpu});
    const Batch actual = context.adjust(list, options, {.engine = Engine::cuda});
    EXPECT_FALSE(actual.ok(0));
    for (size_t i = 1; i < list.size(); ++i) {
      ASSERT_TRUE(within(Samples(actual[i]), Samples(expected[i]))) << round << ", image " << i;
    }
  }
}

}  // namespace
}  // namespace pixrush::test::adjusting
