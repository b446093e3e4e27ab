// Compares the kernels for pyramids and blending with the CPU engine and with reference
// implementations. The Python tests have OpenCV, and the reference for blending.
#include <gmock/gmock.h>

#include <cmath>
#include <deque>

#include "bench/variants/stepwise_blend.hpp"
#include "core/samples.hpp"
#include "support/c_structs.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::pyramids {
namespace {

using testing::HasSubstr;

constexpr int kTaps[] = {1, 4, 6, 4, 1};

// Computes each sample as a sum over 5 x 5 taps. source(position, tap, size) returns the index that
// a tap reads, or -1 if the tap reads nothing.
template <class Source>
Samples filtered(const Samples& in, Size size, double divisor, const Source& source) {
  Samples out(size.width, size.height, in.channels, in.dtype);
  for (int i = 0; i < size.width * size.height * in.channels; ++i) {
    const auto [pixel, c] = std::div(i, in.channels);
    const auto [y, x] = std::div(pixel, size.width);
    double sum = 0;
    for (int tap = 0; tap < 25; ++tap) {
      const int from_x = source(x, tap % 5 - 2, in.width);
      const int from_y = source(y, tap / 5 - 2, in.height);
      if (from_x >= 0 && from_y >= 0) {
        const auto weight = kTaps[tap % 5] * kTaps[tap / 5];
        sum += weight * in.at(from_x, from_y, c);
      }
    }
    out.set(x, y, c, is_floating(in.dtype) ? sum / divisor : std::floor(sum / divisor + 0.5));
  }
  return out;
}

Samples reduced(const Samples& in) {
  return filtered(
      in, {(in.width + 1) / 2, (in.height + 1) / 2}, 256,
      [](int position, int tap, int size) { return mirrored(2 * position + tap, size); });
}

Samples expanded(const Samples& in, Size size) {
  return filtered(in, size, 64, [](int position, int tap, int side) {
    return (position + tap) % 2 != 0 ? -1 : std::min(std::abs(position + tap) / 2, side - 1);
  });
}

double tolerance_for(DType dtype) {
  const double floating = dtype == DType::float16 ? 0x1p-11 : 1e-6;
  return is_floating(dtype) ? floating : 0;
}

class Pyramids : public testing::Test {
 protected:
  DType any_type() {
    using enum DType;
    return random_.among({uint8, uint8, uint8, uint8, uint16, int16, float16, float32});
  }
  // Returns a copy on the GPU whose rows have a random alignment.
  ImageView on_gpu(const Samples& samples) {
    const int max_misalignment = random_.one_in(3) ? 0 : 3;
    return copies_
        .emplace_back(samples, random_.between(0, max_misalignment),
                      random_.between(0, max_misalignment))
        .view();
  }
  std::vector<Samples> mixed_images(int count) {
    std::vector<Samples> images;
    for (int i = 0; i < count; ++i) {
      const int width = random_.one_in(4) ? 8 * random_.between(5, 12) : random_.between(1, 90);
      images.push_back(noise(random_, random_.one_in(5) ? random_.between(1, 4) : width,
                             random_.between(1, 13), i % 4 + 1, any_type()));
    }
    return images;
  }
  ImageList on_gpu(const std::vector<Samples>& images) {
    ImageList list;
    for (const Samples& image : images) {
      list.add(on_gpu(image));
    }
    return list;
  }
  // Returns a mask with stripes of zero weight, and paints black stripes into the image, so that
  // the coverage rules give different results.
  Samples mask_for(Samples& image) {
    Samples mask = noise(random_, image.width, image.height, 1, any_type());
    for (int i = 0; i < image.width * image.height; ++i) {
      const auto [y, x] = std::div(i, image.width);
      if ((x + y) / 7 % 2 == 0) {
        mask.set(x, y, 0, 0);
      }
      for (int c = 0; c < image.channels && (x + 3 * y) / 5 % 3 == 0; ++c) {
        image.set(x, y, c, 0);
      }
    }
    return mask;
  }
  ImageList scatter(int count, Size max_size, int channels, DType dtype, BlendOptions& options) {
    ImageList images;
    for (int i = 0; i < count; ++i) {
      Samples image = noise(random_, random_.between(1, max_size.width),
                            random_.between(1, max_size.height), channels, dtype);
      if (random_.one_in(5)) {
        options.masks.add_missing();
      } else {
        options.masks.add(on_gpu(mask_for(image)));
      }
      images.add(on_gpu(image));
      options.offsets.push_back(
          {random_.between(-9, options.canvas.value_or(max_size).width - 5),
           random_.between(-5, options.canvas.value_or(max_size).height - 3)});
    }
    return images;
  }
  Samples blend_on_cpu(const ImageList& images, const BlendOptions& options) {
    return Samples(context_.blend(images, options, {.engine = Engine::cpu}));
  }

  Random random_{7};
  Context context_;
  std::deque<OnGpu> copies_;
};

TEST_F(Pyramids, PyrDownAndPyrUpMatchTheReference) {
  for (int round = 0; round < 2 * thoroughness(); ++round) {
    vary_schedule(round);
    const std::vector<Samples> images = mixed_images(32);
    const ImageList list = on_gpu(images);
    PyrUpOptions options;
    RunOptions run;
    for (const Samples& image : images) {
      const Size size = options.size.emplace_back(
          Size{2 * image.width - random_.between(0, 1), 2 * image.height - random_.between(0, 1)});
      run.out.push_back(on_gpu(Samples(size.width, size.height, image.channels, image.dtype)));
    }
    const Batch down = context_.pyr_down(list);
    context_.pyr_up(list, options, run);
    const Batch cpu_down = context_.pyr_down(list, {.engine = Engine::cpu});
    const Batch cpu_up = context_.pyr_up(list, options, {.engine = Engine::cpu});
    for (size_t i = 0; i < images.size(); ++i) {
      const Samples up = copies_[copies_.size() - images.size() + i].content();
      const double tolerance = tolerance_for(images[i].dtype);
      EXPECT_TRUE(within(Samples(down[i]), reduced(images[i]), tolerance));
      EXPECT_TRUE(within(up, expanded(images[i], options.size[i]), tolerance));
      EXPECT_TRUE(within(Samples(cpu_down[i]), Samples(down[i])));
      EXPECT_TRUE(within(Samples(cpu_up[i]), up));
    }
  }
}

TEST_F(Pyramids, LargeImagesMatchWithLongStripsAndManyBands) {
  for (const DType dtype : {DType::uint8, DType::float32}) {
    const int side = dtype == DType::uint8 ? 601 : 201;
    const ImageView image = on_gpu(noise(random_, side, side * thoroughness(), 3, dtype));
    EXPECT_TRUE(within(Samples(context_.pyr_down(image)[0]),
                       Samples(context_.pyr_down(image, {.engine = Engine::cpu})[0])));
    EXPECT_TRUE(within(Samples(context_.pyr_up(image)[0]),
                       Samples(context_.pyr_up(image, {}, {.engine = Engine::cpu})[0])));
  }
}

TEST_F(Pyramids, MatchOnBothEnginesAndCollapseToTheImage) {
  for (int round = 0; round < 3 * thoroughness(); ++round) {
    const std::vector<Samples> images = mixed_images(12);
    ImageList list = on_gpu(images);
    list.add_missing();
    const PyramidOptions options{round % 3 == 0 ? std::nullopt : std::optional(round % 3)};
    const Pyramid gaussian = context_.gaussian_pyramid(list, options);
    const Pyramid laplacian = context_.laplacian_pyramid(list, options);
    const Pyramid on_cpu = context_.laplacian_pyramid(list, options, {.engine = Engine::cpu});
    for (size_t i = 0; i < images.size(); ++i) {
      const DType dtype = images[i].dtype;
      std::vector<ImageList> levels;
      for (size_t level = 0; level < gaussian.size(); ++level) {
        EXPECT_TRUE(within(Samples(gaussian[level][i]),
                           level == 0 ? images[i] : reduced(Samples(gaussian[level - 1][i])),
                           tolerance_for(dtype)));
        EXPECT_TRUE(within(Samples(laplacian[level][i]), Samples(on_cpu[level][i])));
        levels.emplace_back(laplacian[level][i]);
      }
      for (const Engine engine : kEngines) {
        EXPECT_TRUE(within(Samples(context_.collapse(levels, {dtype}, {.engine = engine})[0]),
                           images[i], tolerance_for(dtype)));
      }
    }
    const Batch all = context_.collapse({laplacian.begin(), laplacian.end()});
    EXPECT_TRUE(failed_with(all, images.size(), ErrorKind::invalid_argument, "there is no image"));
  }
}

TEST_F(Pyramids, BlendsMatchOnBothEngines) {
  for (int round = 0; round < 24 * thoroughness(); ++round) {
    vary_schedule(round);
    BlendOptions options{
        .canvas = Size{random_.between(1, round % 4 == 0 ? 600 : 90), random_.between(1, 40)},
        .bands = random_.between(0, 5),
        .coverage = random_.among(
            {Coverage::automatic, Coverage::automatic, Coverage::mask, Coverage::full})};
    const int channels = random_.between(1, 4);
    const DType dtype = any_type();
    const Size max_size{options.canvas->width, 30};
    const ImageList images = scatter(random_.between(1, 6), max_size, channels, dtype, options);
    const ImageView out =
        on_gpu(noise(random_, max_size.width, options.canvas->height, channels, dtype));
    context_.blend(images, options, {.out = {out}});
    EXPECT_TRUE(within(copies_.back().content(), blend_on_cpu(images, options))) << round;
  }
}

// The kernels have their own code for bytes, and these canvases have several tiles in each
// direction.
TEST_F(Pyramids, BlendsOfBytesOverManyTilesMatchOnBothEngines) {
  for (int round = 0; round < 6 * thoroughness(); ++round) {
    vary_schedule(round);
    const int scale = round < 6 ? 1 : random_.between(1, 8);
    BlendOptions options{
        .canvas = Size{scale * random_.between(200, 500), scale * random_.between(60, 130)},
        .bands = 1 + round % 6};
    const int count = random_.among({3, 40});
    const ImageList images = scatter(count, {scale * 600 / count + 40, scale * 70},
                                     1 + (round + 2) % 4, DType::uint8, options);
    EXPECT_TRUE(within(Samples(context_.blend(images, options)), blend_on_cpu(images, options)))
        << round;
  }
}

// These masks are nonzero in most squares, and have a few zeros at random places in the others.
TEST_F(Pyramids, MasksWithSparseHolesMatchOnBothEngines) {
  for (int round = 0; round < 4 * thoroughness(); ++round) {
    BlendOptions options{.bands = 1};
    ImageList images;
    for (int i = 0; i < 2; ++i) {
      Samples image = noise(random_, round == 0 ? 560 : 72, 40, 3, DType::uint8);
      Samples mask(image.width, image.height, 1, DType::uint8);
      std::ranges::generate(mask.bytes, [&] { return random_.between(1, 255); });
      for (int hole = 0; hole < image.width / 10; ++hole) {
        const int pixel = random_.between(0, image.width * image.height - 1);
        mask.bytes[pixel] = 0;
        std::fill_n(&image.bytes[3 * pixel], random_.one_in(2) ? 3 : 0, 0);
      }
      images.add(on_gpu(image));
      options.masks.add(on_gpu(mask));
      options.offsets.push_back({i * random_.between(-9, 9), i * random_.between(-9, 9)});
    }
    EXPECT_TRUE(within(Samples(context_.blend(images, options)), blend_on_cpu(images, options)));
  }
}

TEST_F(Pyramids, BlendingAnImageWithItselfIsTheIdentity) {
  for (int round = 0; round < 6 * thoroughness(); ++round) {
    Samples image = noise(random_, random_.between(1, 70), random_.between(1, 30),
                          random_.between(1, 4), any_type());
    const Samples mask = mask_for(image);
    Samples complement(image.width, image.height, 1, DType::uint8);
    for (size_t i = 0; i < complement.bytes.size(); ++i) {
      complement.bytes[i] = mask.at(i % image.width, i / image.width, 0) > 0 ? i % 2 : 200;
    }
    const BlendOptions options{.masks = on_gpu({mask, complement}),
                               .bands = round % 2 == 0 ? 5 : 16};
    const ImageList twice = on_gpu({image, image});
    EXPECT_TRUE(within(Samples(context_.blend(twice, options)), image));
    EXPECT_TRUE(within(blend_on_cpu(twice, options), image));
  }
}

TEST_F(Pyramids, ACanvasTooLargeForTheWorkspaceIsBlendedInParts) {
  BlendOptions options{.canvas = Size{50, 900}, .bands = 3};
  const ImageList images = scatter(40, {60, 120}, 3, DType::uint8, options);
  const Workspace whole;
  const Samples expected(context_.blend(images, options, {.workspace = whole}));
  EXPECT_TRUE(within(blend_on_cpu(images, options), expected));
  Context small({.workspace_bytes = whole.bytes() / 3});
  EXPECT_TRUE(within(Samples(small.blend(images, options)), expected));
}

TEST_F(Pyramids, TheBenchmarksNaiveBlendsGiveTheSameResult) {
  using Buffers = ops::blend::ForcedBlending::Buffers;
  const auto picture = [&](int channels) { return noise(random_, 21, 9, channels, DType::uint8); };
  const ImageList images = on_gpu(std::vector{picture(3), picture(3)});
  const BlendOptions options{.masks = on_gpu(std::vector{picture(1), picture(1)}), .bands = 2};
  const Samples expected = blend_on_cpu(images, options);
  const gpu::OwnedStream stream;
  for (const Buffers buffers : {Buffers::kept, Buffers::allocated}) {
    const OnGpu out(picture(3));
    ops::blend::ForcedBlending(buffers).run(images, options, out.view(), stream.get());
    EXPECT_TRUE(within(out.content(), expected));
  }
}

TEST_F(Pyramids, AGraphReplaysThemOnNewPixels) {
  const gpu::OwnedStream stream;
  const auto picture = [&] { return noise(random_, 45, 19, 3, DType::uint8); };
  const OnGpu in(picture());
  const OnGpu collapsed(picture());
  const OnGpu blended(picture());
  const std::vector<ImageView> images{collapsed.view(), on_gpu(picture())};
  const BlendOptions options{.offsets = {{0, 0}, {20, 3}}, .canvas = Size{45, 19}};
  const Pyramid levels = context_.laplacian_pyramid(in.view(), {3});
  gpu::driver::synchronize_device();
  const auto enqueue = [&, workspace = Workspace()] {
    const auto into = [&](std::vector<ImageView> out) {
      return RunOptions{.stream = stream.get(), .out = std::move(out), .workspace = workspace};
    };
    context_.laplacian_pyramid(
        in.view(), {3}, into({levels[0][0].view(), levels[1][0].view(), levels[2][0].view()}));
    context_.collapse({levels.begin(), levels.end()}, {}, into({collapsed.view()}));
    context_.blend(images, options, into({blended.view()}));
  };
  enqueue();
  const std::function<void()> replay = capture(stream.get(), enqueue);
  const Samples image = picture();
  context_.upload(image.view(), {.stream = stream.get(), .out = {in.view()}});
  replay();
  EXPECT_TRUE(within(collapsed.content(), image));
  EXPECT_TRUE(within(blended.content(), blend_on_cpu(images, options)));
}

class PyramidsInC : public Pyramids {
 protected:
  void SetUp() override { ASSERT_EQ(pixrush_context_create(nullptr, &handle_, nullptr), 0); }
  void TearDown() override {
    for (pixrush_batch* batch : batches_) {
      pixrush_batch_free(batch);
    }
    pixrush_context_free(handle_);
  }

  // Calls `call` with the arguments, and returns the images of the resulting batch.
  template <class Call, class... Arguments>
  std::vector<pixrush_image> results_of(const Call& call, const Arguments&... arguments) {
    pixrush_batch*& batch = batches_.emplace_back();
    EXPECT_EQ(call(handle_, arguments..., nullptr, &batch, nullptr), PIXRUSH_OK);
    std::vector<pixrush_image> images(pixrush_batch_size(batch), c_image_of(image_));
    EXPECT_EQ(pixrush_batch_images(batch, images.data(), images.size(), nullptr), PIXRUSH_OK);
    return images;
  }
  static Samples bytes_of(const pixrush_image& image) {
    Samples samples(image.width, image.height, image.channels, DType::uint8);
    std::memcpy(samples.bytes.data(), image.data, samples.bytes.size());
    return samples;
  }

  Samples image_ = noise(random_, 21, 10, 3, DType::uint8);
  pixrush_context* handle_ = nullptr;
  std::vector<pixrush_batch*> batches_;
};

TEST_F(PyramidsInC, ReduceExpandAndCollapse) {
  pixrush_image images[] = {c_image_of(image_), c_image_of(image_)};
  images[0].status = PIXRUSH_ERROR_TRUNCATED;
  EXPECT_TRUE(within(bytes_of(results_of(pixrush_pyr_down, images, 2).at(1)), reduced(image_)));
  const int32_t size[] = {41, 20};
  const pixrush_pyr_up_options up{sizeof up, size, 1};
  EXPECT_TRUE(within(bytes_of(results_of(pixrush_pyr_up, images, 2, &up).at(1)),
                     expanded(image_, {41, 20})));

  const pixrush_pyramid_options two{sizeof two, 2, 0};
  const auto gaussian = results_of(pixrush_gaussian_pyramid, images, 2, &two);
  EXPECT_EQ(gaussian.at(2).status, PIXRUSH_ERROR_TRUNCATED);
  EXPECT_TRUE(within(bytes_of(gaussian.at(3)), reduced(image_)));
  const auto laplacian = results_of(pixrush_laplacian_pyramid, images, 2, nullptr);
  ASSERT_EQ(laplacian.size(), 12);
  const auto collapsed = results_of(pixrush_collapse, laplacian.data(), 2, 6, nullptr);
  EXPECT_EQ(collapsed.at(0).status, PIXRUSH_ERROR_TRUNCATED);
  EXPECT_TRUE(within(bytes_of(collapsed.at(1)), image_));
}

TEST_F(PyramidsInC, Blend) {
  const Samples mask = mask_for(image_);
  const pixrush_image images[] = {c_image_of(image_), c_image_of(image_)};
  pixrush_image masks[] = {c_image_of(mask), c_image_of(mask)};
  masks[0].dtype = static_cast<pixrush_dtype>(mask.dtype) + 1;
  masks[1].data = nullptr;
  const int32_t offsets[] = {-2, 1, 9, 4};
  BlendOptions options{.masks = mask.view(),
                       .offsets = {{-2, 1}, {9, 4}},
                       .canvas = Size{33, 12},
                       .coverage = Coverage::mask};
  options.masks.add_missing();
  for (const int32_t bands : {0, 2, int32_t{PIXRUSH_BANDS_NONE}}) {
    const pixrush_blend_options c_options{sizeof c_options,     masks, offsets, 33, 12, bands,
                                          PIXRUSH_COVERAGE_MASK};
    options.bands = bands == 0 ? 5 : std::max(bands, 0);
    EXPECT_TRUE(within(bytes_of(results_of(pixrush_blend, images, 2, &c_options).at(0)),
                       blend_on_cpu(std::vector(2, image_.view()), options)));
  }
  const pixrush_blend_options boxed{sizeof boxed, nullptr, offsets, 0, 0, 0, 0};
  const pixrush_image box = results_of(pixrush_blend, images, 2, &boxed).at(0);
  EXPECT_EQ(std::pair(box.width, box.height), std::pair(32, 13));
  masks[1].status = PIXRUSH_ERROR_MALFORMED;
  const pixrush_blend_options failed{sizeof failed, masks, nullptr, 0, 0, 0, 0};
  pixrush_batch* batch = nullptr;
  pixrush_error* error = nullptr;
  EXPECT_EQ(pixrush_blend(handle_, images, 2, &failed, nullptr, &batch, &error),
            PIXRUSH_ERROR_MALFORMED);
  EXPECT_THAT(pixrush_error_message(error), HasSubstr("mask 1 had failed"));
  pixrush_error_free(error);
}

}  // namespace
}  // namespace pixrush::test::pyramids
