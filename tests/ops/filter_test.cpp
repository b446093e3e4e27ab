// Compares the GPU's filters with the CPU engine, and both with a reference implementation. The
// Python tests compare them with OpenCV.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/c_structs.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::filters {
namespace {

using enum DType;
using testing::HasSubstr;

// Applies the border rule until the index is in range. Returns -1 for the constant border value.
int border_index(int index, int count, Border border) {
  while (index < 0 || index >= count) {
    if (border == Border::constant) {
      return -1;
    }
    const int edge = index < 0 ? 0 : count - 1;
    const int outward = index < 0 ? -1 : 1;
    if (border == Border::replicate || count == 1) {
      return edge;
    }
    const int mirrored = 2 * edge - index + (border == Border::reflect ? outward : 0);
    index = border == Border::wrap ? index - outward * count : mirrored;
  }
  return index;
}

Kernel full_kernel(const SeparableKernel& kernel) {
  Kernel full{static_cast<int>(kernel.across.size()), static_cast<int>(kernel.down.size())};
  for (const float down : kernel.down) {
    for (const float across : kernel.across) {
      full.weights.push_back(down * across);
    }
  }
  return full;
}

Kernel full_kernel(const Kernel& kernel) { return kernel; }

double reference_sample(const Samples& image, const Kernel& kernel, const FilterOptions& options,
                        int x, int y, int channel) {
  double sum = 0;
  for (int i = 0; i < kernel.width * kernel.height; ++i) {
    const int column =
        border_index(x + i % kernel.width - kernel.width / 2, image.width, options.border);
    const int row =
        border_index(y + i / kernel.width - kernel.height / 2, image.height, options.border);
    sum += kernel.weights[i] *
           (column < 0 || row < 0 ? options.border_value : image.at(column, row, channel));
  }
  return sum * options.scale + options.offset;
}

double range_of(DType dtype) {
  if (dtype >= float16) {
    return 1;
  }
  return dtype == uint8 ? 255 : 65535;
}

class Filters : public testing::Test {
 protected:
  // Returns random weights whose absolute values sum to 1.
  std::vector<float> weights(int count) {
    const int min_weight = random_.one_in(3) ? -300 : 1;
    std::vector<float> all(count);
    std::ranges::generate(all, [&] { return random_.between(min_weight, 1000) + 0.5F; });
    float sum = 0;
    for (const float weight : all) {
      sum += std::abs(weight);
    }
    for (float& weight : all) {
      weight /= sum;
    }
    return all;
  }
  Kernel kernel(int width, int height) { return {width, height, weights(width * height)}; }
  SeparableKernel separable_kernel(int width, int height) {
    return {weights(width), weights(height)};
  }
  DType any_type() { return random_.among({uint8, uint16, int16, float16, float32}); }
  Samples random_image(DType dtype, int width, int height) {
    return noise(random_, width, height, random_.between(1, 4), dtype);
  }
  Samples random_image(DType dtype) {
    const int channels = random_.between(1, 4);
    const int samples = random_.among({1, 9, 70, 140, 270}) + random_.between(0, 8);
    return noise(random_, divide_up(samples, channels), random_.among({1, 2, 9, 17, 35}), channels,
                 dtype);
  }
  FilterOptions any_border() {
    return {.border = static_cast<Border>(random_.between(0, 4)),
            .border_value = static_cast<float>(random_.between(0, 1))};
  }

  Batch call(const ImageList& images, const std::vector<Kernel>& kernels,
             const FilterOptions& options, const RunOptions& run = {}) {
    return context_.filter2d(images, kernels, options, run);
  }
  Batch call(const ImageList& images, const std::vector<SeparableKernel>& kernels,
             const FilterOptions& options, const RunOptions& run = {}) {
    return context_.separable(images, kernels, options, run);
  }
  Batch call(const ImageList& images, const std::vector<Gaussian>& kernels,
             const FilterOptions& options, const RunOptions& run = {}) {
    return context_.gaussian_blur(images, kernels, options, run);
  }

  // Checks that the engines agree, with GPU rows of any alignment. Returns the GPU's result.
  template <class AnyKernel>
  Samples compare_engines(const Samples& image, const AnyKernel& any,
                          const FilterOptions& options) {
    vary_schedule(random_.bits());
    const Samples expected(call(image.view(), std::vector{any}, options)[0]);
    const OnGpu in(image, random_.between(0, 3), random_.between(0, 3));
    const OnGpu out(noise(random_, image.width, image.height, image.channels, expected.dtype),
                    random_.among({0, 0, 1}), random_.between(0, 1));
    call(in.view(), std::vector{any}, options, {.out = {out.view()}});
    Samples actual = out.content();
    EXPECT_TRUE(within(actual, expected, options.precision == Precision::fast ? 0x1p-10 : 0))
        << "border " << to_string(options.border);
    return actual;
  }

  // The reference is slow, so only the corners and a few random samples are compared with it.
  template <class AnyKernel>
  void check(const Samples& image, const AnyKernel& any, const FilterOptions& options) {
    const Kernel full = full_kernel(any);
    SCOPED_TRACE(testing::Message() << "a kernel of " << full.width << " x " << full.height);
    const Samples actual = compare_engines(image, any, options);
    Samples expected = actual;
    for (int i = 0; i < 8; ++i) {
      const int x = i < 4 ? i % 2 * (image.width - 1) : random_.between(0, image.width - 1);
      const int y = i < 4 ? i / 2 * (image.height - 1) : random_.between(0, image.height - 1);
      const int channel = random_.between(0, image.channels - 1);
      expected.set(x, y, channel, reference_sample(image, full, options, x, y, channel));
    }
    const double rounding = actual.dtype == float16 ? 0x1p-10 : 1e-5;
    EXPECT_TRUE(within(actual, expected, actual.dtype >= float16 ? rounding : 1));
  }

  Random random_{1};
  Context context_;
};

TEST_F(Filters, ConvertBetweenAllTypes) {
  for (int i = 0; i < 25 * thoroughness(); ++i) {
    const auto from = static_cast<DType>(i % 5);
    FilterOptions options = any_border();
    options.dtype = static_cast<DType>(i / 5 % 5);
    options.scale =
        static_cast<float>(range_of(*options.dtype) / range_of(from) * (i % 2 == 0 ? 1.25 : -1));
    options.offset = static_cast<float>(range_of(*options.dtype) * (i % 2 == 0 ? -0.25 : 0.5));
    check(random_image(from), kernel(random_.between(1, 5), random_.between(1, 5)), options);
    check(random_image(from), separable_kernel(random_.between(1, 9), random_.between(1, 9)),
          options);
  }
}

// The GPU's kernels are instantiated separately for each filter height.
TEST_F(Filters, SupportKernelsOfEveryHeight) {
  for (int i = 0; i < 18 * thoroughness(); ++i) {
    const int height = i % 18 + 1;
    for (const DType dtype : {uint8, float16, float32}) {
      FilterOptions options = any_border();
      options.precision = dtype == float16 ? Precision::fast : Precision::accurate;
      const int width = random_.between(1, dtype == float32 ? 4 : 15);
      check(random_image(dtype), kernel(width, height), options);
      check(random_image(dtype),
            separable_kernel(random_.between(1, 33), height + random_.among({0, 0, 12})), options);
    }
  }
}

TEST_F(Filters, SupportSmallSquareKernelsOnFloatsWithEveryBorder) {
  for (int i = 0; i < 15 * thoroughness(); ++i) {
    FilterOptions options = any_border();
    options.border = static_cast<Border>(i % 5);
    const int side = 3 + 2 * (i % 3);
    check(random_image(float32), kernel(side, side), options);
  }
}

TEST_F(Filters, SupportGrayFloatsWithVectorAlignedRows) {
  for (int i = 0; i < 20 * thoroughness(); ++i) {
    const FilterOptions options{
        .border = static_cast<Border>(i % 5), .border_value = 2, .scale = 0.5, .offset = 3};
    const int side = 3 + 2 * (i % 2);
    const std::vector kernels{kernel(side, side)};
    const Samples image =
        noise(random_, 4 * random_.among({1, 2, 32, 33, 70}), random_.between(1, 11), 1, float32);
    const OnGpu in(image, 0, 4 * random_.between(0, 1));
    const OnGpu out(image, 0, 4);
    call(in.view(), kernels, options, {.out = {out.view()}});
    EXPECT_TRUE(within(out.content(), Samples(call(image.view(), kernels, options)[0]), 0)) << i;
  }
}

TEST_F(Filters, SupportKernelsLargerThanTheImageAndThanATile) {
  for (int i = 0; i < 10 * thoroughness(); ++i) {
    const auto dtype = static_cast<DType>(i % 5);
    FilterOptions options = any_border();
    options.border = static_cast<Border>((i + i / 5) % 5);
    const Samples image = random_image(dtype, random_.between(1, 9), random_.between(1, 9));
    check(image, kernel(random_.between(66, 80), random_.between(1, 3)), options);
    check(image, kernel(random_.between(18, 24), random_.between(17, 36)), options);
    check(image, separable_kernel(random_.between(40, 140), random_.between(24, 100)), options);
  }
}

TEST_F(Filters, GaussianBlursMatchOnBothEngines) {
  for (int i = 0; i < 20 * thoroughness(); ++i) {
    const Gaussian gaussian{.sigma = random_.among({0.1, 0.8, 1.3, 2.6, 9.0}),
                            .sigma_down = random_.among({0.0, 0.5, 4.0})};
    compare_engines(random_image(i % 4 < 3 ? random_.among({uint8, uint16}) : any_type()), gaussian,
                    any_border());
  }
}

TEST_F(Filters, ProcessManyTilesPerBlock) {
  for (const DType dtype : {uint8, float16, float32}) {
    const Samples tall = noise(random_, 3, 700 * thoroughness() * thoroughness(), 1, dtype);
    check(tall, kernel(3, 3),
          {.precision = dtype == float16 ? Precision::fast : Precision::accurate});
  }
}

TEST_F(Filters, SupportMixedBatchesWithAKernelPerImage) {
  std::vector<Samples> images;
  std::vector<Kernel> kernels{kernel(1, 1)};
  std::vector<SeparableKernel> separable_kernels{separable_kernel(1, 1)};
  ImageList list;
  list.add_missing();
  for (int i = 0; i < 40 * thoroughness(); ++i) {
    images.push_back(random_image(random_.among({uint8, any_type()}), random_.between(1, 20),
                                  random_.between(1, 8)));
    list.add(images.back().view());
    kernels.push_back(kernel(random_.between(1, 7), random_.between(1, 7)));
    separable_kernels.push_back(separable_kernel(random_.between(1, 7), random_.among({3, 5, 40})));
  }
  const auto check_batch = [&](const auto& all) {
    const Batch batch = call(list, all, {}, {.engine = Engine::cuda});
    EXPECT_FALSE(batch.ok(0));
    for (size_t i = 1; i < list.size(); ++i) {
      const auto image_kernel = std::vector{all[all.size() == 1 ? 0 : i]};
      EXPECT_TRUE(within(Samples(batch[i]), Samples(call(list.at(i), image_kernel, {})[0]))) << i;
    }
  };
  check_batch(kernels);
  check_batch(separable_kernels);
  check_batch(std::vector{kernels[1]});
}

TEST_F(Filters, ANaNSpreadsOnlyAsFarAsTheKernel) {
  Samples image = noise(random_, 140, 20, 1, float16);
  image.set(100, 10, 0, NAN);
  for (const Precision precision : {Precision::accurate, Precision::fast}) {
    const Samples result(context_.separable(image.view(), {separable_kernel(3, 5)},
                                            {.precision = precision}, {.engine = Engine::cuda})[0]);
    const bool is_fast = precision == Precision::fast;
    for (int i = 0; i < image.width * image.height; ++i) {
      const int dx = std::abs(i % image.width - 100) - 1;
      const int dy = std::abs(i / image.width - 10) - 2;
      const bool is_reached = dx <= 0 && dy <= 0;
      if (is_reached || !is_fast || dx > 32 || dy > 16) {
        ASSERT_EQ(std::isnan(result.at(i % image.width, i / image.width, 0)), is_reached) << i;
      }
    }
  }
}

TEST_F(Filters, KeepTheBitDepthOnlyForAveragingKernels) {
  const Samples image(4, 4, 1, uint16);
  ImageList list;
  list.add(image.view(), {}, 12);
  EXPECT_EQ(context_.gaussian_blur(list, {{1}})[0].bits(), 12);
  EXPECT_EQ(context_.filter2d(list, {{2, 1, {0.5, 0.5}}})[0].bits(), 12);
  EXPECT_EQ(context_.filter2d(list, {{2, 1, {2, -1}}})[0].bits(), 16);
  EXPECT_EQ(context_.gaussian_blur(list, {{1}}, {Border::constant, 4096})[0].bits(), 16);
}

TEST_F(Filters, NameTheInvalidArgument) {
  const Samples image = noise(random_, 4, 3, 1, uint8);
  const auto error_for = [&](const auto& any, const FilterOptions& options = {}) {
    return thrown_by([&] { call(image.view(), std::vector{any}, options); });
  };
  EXPECT_THAT(error_for(Kernel{2, 2, {1, 2, 3}}), HasSubstr("is 2 x 2, and has 3 weights"));
  EXPECT_THAT(error_for(Kernel{1, 1, {NAN}}), HasSubstr("the weight nan"));
  EXPECT_THAT(error_for(SeparableKernel{{1}, {}}), HasSubstr("has no weights"));
  EXPECT_THAT(error_for(separable_kernel(65536, 1)), HasSubstr("at most 65535"));
  EXPECT_THAT(error_for(Gaussian{}), HasSubstr("needs a sigma or a size"));
  EXPECT_THAT(error_for(Gaussian{.size = 4}), HasSubstr("the size 4"));
  EXPECT_THAT(error_for(Gaussian{-1}), HasSubstr("the sigma -1"));
  EXPECT_THAT(error_for(Gaussian{1e300}), HasSubstr("the most is 65535"));
  EXPECT_THAT(error_for(Gaussian{1}, {.dtype = float64}), HasSubstr("float64"));
  EXPECT_THAT(error_for(Gaussian{1}, {.scale = INFINITY}), HasSubstr("the scale is inf"));
  EXPECT_THAT(thrown_by([&] { context_.gaussian_blur(image.view(), {{1}, {2}}); }),
              HasSubstr("2 kernels for 1 images"));
  EXPECT_THAT(thrown_by([&] { context_.compare(image.view(), Samples(4, 3, 1, int16).view()); }),
              HasSubstr("its target 4 x 3 x 1 of int16"));
}

double reference_distance(const Samples& image, const Samples& target, Metric metric) {
  double total = 0;
  for (int i = 0; i < image.width * image.height * image.channels; ++i) {
    const auto [pixel, channel] = std::div(i, image.channels);
    const auto [y, x] = std::div(pixel, image.width);
    const double size = std::abs(image.at(x, y, channel) - target.at(x, y, channel));
    total = metric == Metric::largest ? std::max(total, size)
                                      : total + std::pow(size, metric == Metric::squared ? 2 : 1);
  }
  return total;
}

TEST_F(Filters, CompareGivesEachImagesDistance) {
  std::vector<Samples> all;  // Each image is followed by its target.
  std::vector<OnGpu> copies;
  std::array<ImageList, 2> lists;
  for (int i = 0; i < 20 * thoroughness(); ++i) {
    const DType dtype = i % 2 == 0 ? uint8 : static_cast<DType>(i / 2 % 5);
    const int width = i < 4 ? 9000 : random_.among({1, 2, 5, 11, 200});
    const int height = i < 4 ? 4 : random_.between(1, 12);
    const int channels = i < 4 ? 1 : random_.between(1, 4);
    for (ImageList& list : lists) {
      all.push_back(noise(random_, width, height, channels, dtype));
      list.add(
          copies.emplace_back(all.back(), random_.between(0, 3), random_.among({0, 0, 1})).view());
    }
  }
  for (const Metric metric : {Metric::absolute, Metric::squared, Metric::largest}) {
    vary_schedule(random_.bits());
    const auto on_gpu = context_.compare(lists[0], lists[1], {metric}).to_vector<double>();
    const auto on_cpu =
        context_.compare(lists[0], lists[1], {metric}, {.engine = Engine::cpu}).to_vector<double>();
    for (size_t i = 0; i < lists[0].size(); ++i) {
      const double expected = reference_distance(all[2 * i], all[2 * i + 1], metric);
      const double tolerance = all[2 * i].dtype >= float16 ? expected * 1e-12 : 0;
      EXPECT_NEAR(on_gpu.at(i), expected, tolerance) << i;
      EXPECT_NEAR(on_cpu.at(i), expected, tolerance) << i;
    }
  }
}

TEST_F(Filters, CompareRejectsSquaresThatMightOverflow) {
  u16 sample = 0;
  const ImageView huge{&sample, 65536, 65537, 1, uint16, 0, 0};
  EXPECT_THAT(thrown_by([&] { context_.compare(huge, huge, {Metric::squared}); }),
              HasSubstr("squares are summed over at most"));
}

TEST_F(Filters, CompareGivesNaNForAMissingImageOrANaN) {
  const Samples target = noise(random_, 50, 3, 1, float32);
  Samples with_nan = target;
  with_nan.set(7, 1, 0, NAN);
  ImageList list(std::vector{target.view(), with_nan.view()});
  list.add_missing();
  for (const Engine engine : kEngines) {
    for (const Metric metric : {Metric::absolute, Metric::largest}) {
      EXPECT_THAT(
          context_.compare(list, target.view(), {metric}, {.engine = engine}).to_vector<double>(),
          testing::ElementsAre(0, testing::IsNan(), testing::IsNan()));
    }
    EXPECT_THAT(context_.compare({}, target.view(), {}, {.engine = engine}).shape(),
                testing::ElementsAre(0));
  }
}

TEST_F(Filters, RunInSubBatchesIfTheWorkspaceIsSmall) {
  Context small({.workspace_bytes = 64 << 10});
  const Samples image = noise(random_, 100, 50, 1, float32);
  const std::vector kernels{separable_kernel(3, 30)};
  const Image expected = context_.separable(image.view(), kernels)[0];
  const Batch batch =
      small.separable(std::vector(5, image.view()), kernels, {}, {.device = Device::cuda()});
  EXPECT_EQ(small.compare(batch, expected).to_vector<double>(), std::vector<double>(5, 0));
}

TEST_F(Filters, AGraphReplaysAFilterAndItsScores) {
  const gpu::OwnedStream stream;
  const Samples blank(20, 9, 3, uint16);
  const OnGpu in(blank);
  const OnGpu out(blank);
  const OnGpu target(blank);
  const Buffer score(gpu::MemoryKind::device, sizeof(double), 0);
  const Workspace workspace;
  const std::vector<Gaussian> wide{{5}};  // This blur takes two passes.
  const auto enqueue = [&] {
    context_.gaussian_blur(in.view(), wide, {},
                           {.stream = stream.get(), .out = {out.view()}, .workspace = workspace});
    context_.compare(out.view(), target.view(), {},
                     {.stream = stream.get(),
                      .out_tensors = {{score.data(), {1}, float64}},
                      .workspace = workspace});
  };
  enqueue();
  const std::function<void()> replay = capture(stream.get(), enqueue);
  for (int round = 0; round < 2; ++round) {
    const Samples image = noise(random_, blank.width, blank.height, blank.channels, blank.dtype);
    context_.upload(image.view(), {.stream = stream.get(), .out = {in.view()}});
    replay();
    const Samples expected(context_.gaussian_blur(image.view(), wide)[0]);
    EXPECT_TRUE(within(out.content(), expected));
    double result = 0;
    std::memcpy(&result, score.content().data(), sizeof result);
    EXPECT_EQ(result, reference_distance(expected, blank, Metric::absolute));
  }
}

TEST_F(Filters, TheCInterfaceGivesTheSameResults) {
  const Samples picture = noise(random_, 21, 6, 3, uint8);
  pixrush_context* context = nullptr;
  ASSERT_EQ(pixrush_context_create(nullptr, &context, nullptr), PIXRUSH_OK);
  const pixrush_image image = c_image_of(picture);
  const std::vector<float> six = weights(6);
  const pixrush_kernel full{sizeof full, six.data(), 3, 2};
  const pixrush_separable_kernel separable{sizeof separable, six.data(), nullptr, 6, 0};
  const pixrush_gaussian gaussian{sizeof gaussian, 1.5, 0.7, 5, 3};
  const pixrush_filter_options c_options{
      sizeof c_options, PIXRUSH_BORDER_CONSTANT, 9, PIXRUSH_DTYPE_INT16, 0, -70, 0};
  const FilterOptions cpp_options{
      .border = Border::constant, .border_value = 9, .dtype = int16, .offset = -70};
  std::array<pixrush_batch*, 3> batches{};
  ASSERT_EQ(
      pixrush_filter2d(context, &image, 1, &full, 1, &c_options, nullptr, batches.data(), nullptr),
      PIXRUSH_OK);
  ASSERT_EQ(
      pixrush_separable(context, &image, 1, &separable, 1, nullptr, nullptr, &batches[1], nullptr),
      PIXRUSH_OK);
  ASSERT_EQ(pixrush_gaussian_blur(context, &image, 1, &gaussian, 1, nullptr, nullptr, &batches[2],
                                  nullptr),
            PIXRUSH_OK);
  const std::array expected{
      Samples(context_.filter2d(picture.view(), {{3, 2, six}}, cpp_options)[0]),
      Samples(context_.separable(picture.view(), {{six, six}})[0]),
      Samples(context_.gaussian_blur(picture.view(), {{1.5, 5, 0.7, 3}})[0])};
  pixrush_image result = image;
  for (size_t i = 0; i < batches.size(); ++i) {
    ASSERT_EQ(pixrush_batch_images(batches.at(i), &result, 1, nullptr), PIXRUSH_OK);
    EXPECT_EQ(std::memcmp(result.data, expected.at(i).bytes.data(), expected.at(i).bytes.size()), 0)
        << i;
  }
  const pixrush_compare_options squared{sizeof squared, PIXRUSH_METRIC_SQUARED, 0};
  pixrush_tensors* scores = nullptr;
  ASSERT_EQ(pixrush_compare(context, &result, 1, &image, 1, &squared, nullptr, &scores, nullptr),
            PIXRUSH_OK);
  double score = 0;
  ASSERT_EQ(pixrush_tensors_read(scores, 0, &score, sizeof score, nullptr, nullptr), PIXRUSH_OK);
  EXPECT_EQ(score, reference_distance(expected[2], picture, Metric::squared));
  pixrush_tensors_free(scores);
  std::ranges::for_each(batches, pixrush_batch_free);
  const pixrush_kernel empty{sizeof empty, nullptr, 3, 3};
  EXPECT_EQ(
      pixrush_filter2d(context, &image, 1, &empty, 1, nullptr, nullptr, batches.data(), nullptr),
      PIXRUSH_ERROR_INVALID_ARGUMENT);
  pixrush_context_free(context);
}

}  // namespace
}  // namespace pixrush::test::filters
