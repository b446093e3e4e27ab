// Compares the engines with each other and with a reference implementation. The Python tests
// compare both with Pillow.
#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "ops/resize/axis.hpp"
#include "support/c_structs.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::resizing {
namespace {

using enum Resampling;

double lanczos_by_libm(double x) {
  const auto sinc = [](double at) {
    return at == 0 ? 1 : std::sin(at * std::numbers::pi) / (at * std::numbers::pi);
  };
  return x >= -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0;
}

// Runs Pillow's horizontal Lanczos pass, and returns the result transposed.
Samples lanczos_pass(const Samples& in, int width) {
  Samples out(in.height, width, in.channels, in.dtype);
  const double scale = 1.0 * in.width / width;
  const double stretch = std::max(scale, 1.0);
  for (int x = 0; x < width; ++x) {
    const double centre = (x + 0.5) * scale;
    const int first = std::max(static_cast<int>(std::round(centre - 3 * stretch)), 0);
    const int end = std::min(static_cast<int>(std::round(centre + 3 * stretch)), in.width);
    std::vector<double> weights;
    double total = 0;
    for (int at = first; at < end; ++at) {
      total += weights.emplace_back(lanczos_by_libm((at - centre + 0.5) * (1 / stretch)));
    }
    for (int i = 0; i < in.height * in.channels; ++i) {
      double sum = 1 << 21;
      for (int at = first; at < end; ++at) {
        sum += in.at(at, i / in.channels, i % in.channels) *
               std::round(weights[at - first] / total * (1 << 22));
      }
      out.set(i / in.channels, x, i % in.channels, std::floor(sum / (1 << 22)));
    }
  }
  return out;
}

TEST(Resize, BothEnginesMatchTheReference) {
  Random random(1);
  Context context;
  for (int round = 0; round < 4 * thoroughness(); ++round) {
    const Samples image =
        noise(random, random.between(60, 90), random.between(5, 20), 3, DType::uint8);
    const ResizeOptions options{
        .width = random.between(1, 50), .height = random.between(1, 40), .filter = lanczos};
    const Samples expected = lanczos_pass(lanczos_pass(image, options.width), options.height);
    for (const Engine engine : kEngines) {
      EXPECT_TRUE(
          within(Samples(context.resize(image.view(), options, {.engine = engine})[0]), expected));
    }
  }
}

TEST(Resize, TheKernelsMatchTheCpuExactlyAtAnyAlignment) {
  Random random(2);
  Context context;
  for (int round = 0; round < 20 * thoroughness(); ++round) {
    vary_schedule(round);
    const int max_side = round < 20 ? 50 : random.among({8, 50, 400});
    const ResizeOptions options{.width = random.between(1, max_side),
                                .height = random.between(1, max_side),
                                .fit = static_cast<Fit>(round % 4),
                                .filter = static_cast<Resampling>(round % 5),
                                .enlarge = !random.one_in(4),
                                .fill = {9}};
    std::vector<Samples> images;
    std::vector<OnGpu> inputs;
    ImageList list;
    for (int i = 0; i < 10; ++i) {
      using enum DType;
      images.push_back(
          noise(random, random.one_in(6) ? options.width : random.between(1, 2 * max_side),
                random.one_in(6) ? options.height : random.between(1, max_side), 1 + i % 4,
                i < 7 ? uint8 : random.among({uint16, int16, float16, float32})));
      list.add(
          inputs.emplace_back(images.back(), random.between(0, 3), random.between(0, 3)).view());
    }
    const Batch expected =
        context.resize(list, options, {.device = Device::cpu(), .engine = Engine::cpu});
    std::vector<OnGpu> outputs;
    RunOptions run;
    for (size_t i = 0; i < images.size(); ++i) {
      const ImageView& view = expected[i].view();
      run.out.push_back(
          outputs
              .emplace_back(noise(random, view.width, view.height, view.channels, view.dtype),
                            random.between(0, 3), random.between(0, 3))
              .view());
    }
    EXPECT_EQ(context.resize(list, options, run)[0].engine(), Engine::cuda);
    for (size_t i = 0; i < images.size(); ++i) {
      ASSERT_TRUE(within(outputs[i].content(), Samples(expected[i]))) << round << ", image " << i;
    }
  }
}

// The scales reach each shape of the fused kernel, and the single passes that come before it.
TEST(Resize, TheKernelsMatchTheCpuAtEveryScaleAndInEveryLayout) {
  Random random(8);
  Context context;
  for (int round = 0; round < 120 * thoroughness(); ++round) {
    vary_schedule(round);
    const auto source_side = [&](int side) {
      const int percent = random.among({30, 70, 100, 150, 200, 260, 350, 500, 800, 1500, 4000});
      return std::clamp(side * percent / 100 + random.between(0, 2), 1, 700);
    };
    const bool is_tall = random.one_in(4);
    const ResizeOptions options{
        .width = is_tall ? random.between(1, 20) : random.among({16, 64, random.between(1, 90)}),
        .height = random.between(1, is_tall ? 150 : 20),
        .filter = static_cast<Resampling>(round % 5),
        .order = static_cast<PassOrder>(round % 2)};
    const int width = source_side(options.width);
    const int height = source_side(options.height);
    const int channels = random.among({1, 2, 3, 3, 3, 4});
    const DType dtype =
        round % 7 == 0 ? random.among({DType::uint16, DType::float32}) : DType::uint8;
    std::vector<Samples> images;
    std::generate_n(std::back_inserter(images), random.among({1, 1, 2}),
                    [&] { return noise(random, width, height, channels, dtype); });
    ASSERT_TRUE(engines_agree(random, images, {},
                              [&](const ImageList& list, const RunOptions& run) {
                                return context.resize(list, options, run);
                              }))
        << round;
  }
}

TEST(Resize, UpscaledGrayFloatsMatchOnBothEngines) {
  Random random(6);
  Context context;
  for (int round = 0; round < 10 * thoroughness(); ++round) {
    Samples image = noise(random, random.between(1, 70), random.between(1, 12), 1,
                          random.among({DType::float32, DType::uint16}));
    // The huge sample exposes any extra tap.
    image.set(random.between(0, image.width - 1), 0, 0, 1e30);
    const ResizeOptions options{
        .width = image.width + random.between(1, 150),
        .height = random.between(1, 20),
        .filter = round % 2 == 0 ? Resampling::bilinear : Resampling::lanczos};
    EXPECT_TRUE(within(Samples(context.resize(image.view(), options, {.engine = Engine::cpu})[0]),
                       Samples(context.resize(image.view(), options, {.engine = Engine::cuda})[0])))
        << round;
  }
}

TEST(Resize, UpscaledGrayBytesMatchOnBothEngines) {
  Random random(7);
  Context context;
  for (int round = 0; round < 32 * thoroughness(); ++round) {
    const int width = random.between(1, random.among({20, 300}));
    const Samples image = noise(random, width, random.between(1, 5), 1, DType::uint8);
    const ResizeOptions options{.width = width + random.between(1, random.among({3, 300})),
                                .height = random.between(1, 8),
                                .filter = static_cast<Resampling>(1 + round % 4)};
    EXPECT_TRUE(within(Samples(context.resize(image.view(), options, {.engine = Engine::cpu})[0]),
                       Samples(context.resize(image.view(), options, {.engine = Engine::cuda})[0])))
        << round;
  }
}

TEST(Resize, OvershootIsClampedToTheBitDepth) {
  Context context;
  for (const auto& [dtype, bits] : {std::pair(DType::uint16, 12), std::pair(DType::uint8, 5)}) {
    const int max_sample = (1 << bits) - 1;
    Samples edge(8, 1, 1, dtype);
    for (int x = 0; x < edge.width; ++x) {
      edge.set(x, 0, 0, x < 4 ? 0 : max_sample);
    }
    ImageList list;
    list.add(edge.view(), Mode::gray, bits);
    for (const Engine engine : kEngines) {
      const Image result =
          context.resize(list, {32, 2, Fit::stretch, lanczos}, {.engine = engine})[0];
      EXPECT_EQ(result.bits(), bits);
      EXPECT_EQ(Samples(result).at(19, 1, 0), max_sample);
    }
  }
}

TEST(Resize, TheSineIsWithinOneUlpOfLibmAndUsuallyEqual) {
  constexpr int kAngles = 100'000;
  int mismatches = 0;
  for (int i = 1; i <= kAngles; ++i) {
    const double angle = 3 * std::numbers::pi * i / kAngles;
    const double actual = ops::resize::sine(angle);
    ASSERT_EQ(std::nextafter(actual, std::sin(angle)), std::sin(angle)) << angle;
    mismatches += actual == std::sin(angle) ? 0 : 1;
  }
  EXPECT_LT(mismatches, kAngles / 100);
}

TEST(Resize, AGraphReplaysItOnNewPixels) {
  Random random(4);
  Context context;
  gpu::OwnedStream stream;
  const ResizeOptions options{.width = 20, .height = 20, .fit = Fit::pad};
  const OnGpu in(noise(random, 45, 31, 3, DType::uint8));
  std::vector<OnGpu> outputs;
  RunOptions run{.stream = stream.get(), .workspace = Workspace()};
  const std::vector<ImageView> images(6, in.view());
  for (size_t i = 0; i < images.size(); ++i) {
    run.out.push_back(outputs.emplace_back(Samples(20, 20, 3, DType::uint8)).view());
  }
  context.resize(images, options, run);
  const auto replay = capture(stream.get(), [&] { context.resize(images, options, run); });
  const Samples next = noise(random, 45, 31, 3, DType::uint8);
  context.upload(next.view(), {.stream = stream.get(), .out = {in.view()}});
  replay();
  stream.drain();
  EXPECT_TRUE(within(outputs[5].content(), Samples(context.resize(next.view(), options)[0])));
}

TEST(Resize, TheCInterfaceTakesTheSameOptions) {
  Random random(5);
  const Samples image = noise(random, 9, 14, 3, DType::uint8);
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  pixrush_image entry = c_image_of(image);
  const std::vector<double> fill = {1, 2, 3};
  auto options = sized<pixrush_resize_options>();
  options.fill = fill.data();
  options.fill_count = fill.size();
  options.width = 12;
  options.height = 11;
  options.fit = PIXRUSH_FIT_PAD;
  options.filter = 99;
  pixrush_batch* batch = nullptr;
  EXPECT_EQ(pixrush_resize(context, &entry, 1, &options, nullptr, &batch, nullptr),
            PIXRUSH_ERROR_INVALID_ARGUMENT);
  options.filter = PIXRUSH_RESAMPLING_LANCZOS;
  ASSERT_EQ(pixrush_resize(context, &entry, 1, &options, nullptr, &batch, nullptr), PIXRUSH_OK);
  ASSERT_EQ(pixrush_batch_images(batch, &entry, 1, nullptr), PIXRUSH_OK);
  const ImageList result(ImageView{entry.data, entry.width, entry.height, entry.channels});
  Context cpp_context;
  EXPECT_TRUE(within(
      Samples(cpp_context.download(result)[0]),
      Samples(cpp_context.resize(image.view(), {12, 11, Fit::pad, lanczos, true, fill})[0])));
  pixrush_batch_free(batch);
  pixrush_context_free(context);
}

}  // namespace
}  // namespace pixrush::test::resizing
