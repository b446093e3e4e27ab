// Tests the C interface of warps, adjustments and loaders, mostly against the same calls in C++.
#include <gmock/gmock.h>

#include <atomic>

#include "support/c_structs.hpp"
#include "support/jpeg_files.hpp"
#include "support/png_kinds.hpp"
#include "support/tar_files.hpp"

namespace pixrush::test::training {
namespace {

using testing::ElementsAre;

Crop crop_of(const pixrush_crop& box) { return {box.left, box.top, box.right, box.bottom}; }

File bytes_of(const Tensor& tensor) {
  const auto* first = static_cast<const u8*>(tensor.data());
  return {first, first + tensor.view().bytes()};
}

std::vector<pixrush_loaded_row> rows_of(const pixrush_loaded* loaded) {
  std::vector rows(pixrush_loaded_size(loaded), sized<pixrush_loaded_row>());
  EXPECT_EQ(pixrush_loaded_rows(loaded, rows.data(), rows.size(), nullptr), PIXRUSH_OK);
  return rows;
}

void expect_tensor(const pixrush_loaded* loaded, size_t index, const Tensor& expected) {
  File bytes(expected.view().bytes());
  EXPECT_EQ(pixrush_tensors_read(pixrush_loaded_tensors(loaded), index, bytes.data(), bytes.size(),
                                 nullptr, nullptr),
            PIXRUSH_OK);
  EXPECT_TRUE(bytes == bytes_of(expected)) << "tensor " << index;
}

void expect_view(const pixrush_loaded* loaded, const ViewBatch& expected) {
  expect_tensor(loaded, 0, expected.tensor);
  ASSERT_EQ(pixrush_tensors_size(pixrush_loaded_tensors(loaded)), expected.masks ? 2 : 1);
  if (expected.masks) {
    expect_tensor(loaded, 1, *expected.masks);
  }
  const std::vector<pixrush_loaded_row> rows = rows_of(loaded);
  ASSERT_EQ(rows.size(), expected.rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    std::vector<AugmentStep> steps;
    for (const pixrush_augment_step& step : std::span(rows[i].steps, rows[i].step_count)) {
      steps.push_back({static_cast<AugmentKind>(step.kind), step.value});
    }
    const RowRecord& record = expected.rows[i];
    EXPECT_TRUE(steps == record.steps) << i;
    EXPECT_TRUE(crop_of(rows[i].crop) == record.crop) << i;
    EXPECT_TRUE(crop_of(rows[i].erased) == record.erased) << i;
    EXPECT_EQ(rows[i].flipped != 0, record.flip);
    EXPECT_EQ(std::to_array(rows[i].transform), record.transform);
  }
}

class COperators : public testing::Test {
 protected:
  COperators() { EXPECT_EQ(pixrush_context_create(nullptr, &context_, nullptr), PIXRUSH_OK); }
  ~COperators() override {
    pixrush_batch_free(batch_);
    pixrush_context_free(context_);
  }

  // Checks the result of a call, and frees it.
  void expect_batch(pixrush_status status, const Batch& expected) {
    ASSERT_EQ(status, PIXRUSH_OK);
    std::array results{sized<pixrush_image>(), sized<pixrush_image>()};
    ASSERT_EQ(pixrush_batch_images(batch_, results.data(), 2, nullptr), PIXRUSH_OK);
    for (size_t i = 0; i < results.size(); ++i) {
      Samples actual(results[i].width, results[i].height, results[i].channels, DType::uint8);
      std::memcpy(actual.bytes.data(), results[i].data, actual.bytes.size());
      EXPECT_TRUE(within(actual, Samples(expected[i]))) << i;
    }
    pixrush_batch_free(std::exchange(batch_, nullptr));
  }

  Random random_{1};
  Samples image_ = noise(random_, 29, 22, 3, DType::uint8);
  std::array<pixrush_image, 2> images_{c_image_of(image_), c_image_of(image_)};
  ImageList list_{std::array{image_.view(), image_.view()}};
  pixrush_context* context_ = nullptr;
  pixrush_batch* batch_ = nullptr;
  Context reference_{{.device = Device::cpu()}};
};

TEST_F(COperators, WarpTakesTheSameOptions) {
  const std::vector matrices{WarpMatrix::affine(0.9, 0.3, -4, -0.2, 1.1, 2),
                             WarpMatrix::perspective({1, 0.1, -3, 0, 1, 2, 0.01, -0.02})};
  std::array c_matrices{sized<pixrush_warp_matrix>(), sized<pixrush_warp_matrix>()};
  std::ranges::copy(matrices[0].coefficients, c_matrices[0].coefficients);
  std::ranges::copy(matrices[1].coefficients, c_matrices[1].coefficients);
  const auto warp = [&](size_t count, const pixrush_warp_options* options) {
    return pixrush_warp(context_, images_.data(), 2, c_matrices.data(), count, options, nullptr,
                        &batch_, nullptr);
  };
  expect_batch(warp(1, nullptr), reference_.warp(list_, {matrices[0]}));

  const std::vector<double> fill{1, 2, 3};
  const pixrush_warp_options options{
      sizeof options, fill.data(), fill.size(), 17, 12, PIXRUSH_RESAMPLING_BICUBIC, 0};
  EXPECT_EQ(warp(2, &options), PIXRUSH_ERROR_INVALID_ARGUMENT);
  c_matrices[1].perspective = 1;
  expect_batch(warp(2, &options),
               reference_.warp(list_, matrices, {17, 12, Resampling::bicubic, fill}));
}

TEST_F(COperators, AdjustTakesTheSameOptions) {
  const AdjustOptions expected{{0.7, 0.9},    {0.8, 0.6},   {1.3, 0.4},        {0.1, -0.2},
                               {0.5, 1.9},    {7, 6},       {200, 150},        {true, false},
                               {false, true}, {true, true}, Rounding::pillow12};
  const auto adjust = [&](const pixrush_adjust_options& options) {
    return pixrush_adjust(context_, images_.data(), 2, &options, nullptr, &batch_, nullptr);
  };
  auto options = sized<pixrush_adjust_options>();
  options.brightness = expected.brightness.data();
  expect_batch(adjust(options), reference_.adjust(list_, {.brightness = {0.7}}));

  const std::array<u8, 6> flags{1, 0, 0, 2, 1, 1};
  options.count = 2;
  options.contrast = expected.contrast.data();
  options.saturation = expected.saturation.data();
  options.hue = expected.hue.data();
  options.sharpness = expected.sharpness.data();
  options.posterize = expected.posterize.data();
  options.solarize = expected.solarize.data();
  options.autocontrast = flags.data();
  options.equalize = &flags[2];
  options.invert = &flags[4];
  options.rounding = PIXRUSH_ROUNDING_PILLOW12;
  expect_batch(adjust(options), reference_.adjust(list_, expected));
  options.rounding = 99;
  EXPECT_EQ(adjust(options), PIXRUSH_ERROR_INVALID_ARGUMENT);
}

TEST_F(COperators, ResizeTakesASizeACropAndAFlipForEachImage) {
  const std::array sizes{5, 7, 12, 4};
  const std::array<pixrush_crop, 2> crops{{{1, 2, 20, 15}, {9, 0, 29, 22}}};
  const std::array<u8, 2> flips{0, 1};
  auto options = sized<pixrush_resize_options>();
  options.sizes = sizes.data();
  options.crops = crops.data();
  options.flips = flips.data();
  options.size_count = options.crop_count = options.flip_count = 2;
  expect_batch(pixrush_resize(context_, images_.data(), 2, &options, nullptr, &batch_, nullptr),
               reference_.resize(list_, {.sizes = {{5, 7}, {12, 4}},
                                         .crop = {crop_of(crops[0]), crop_of(crops[1])},
                                         .flip = {false, true}}));
}

class CLoader : public testing::Test {
 protected:
  static constexpr size_t kCount = 4;

  CLoader() {
    EXPECT_EQ(pixrush_context_create(nullptr, &context_, nullptr), PIXRUSH_OK);
    for (unsigned i = 0; i < kCount; ++i) {
      const int width = 20 + static_cast<int>(i);
      sources_.push_back(source_of(files_.emplace_back(make_jpeg({.width = width, .height = 14}))));
      mask_sources_.push_back(source_of(
          masks_.emplace_back(make_png({.width = width, .height = 14, .color_type = 3}))));
    }
    load_.width = 9;
    load_.height = 8;
    options_.batch_size = kCount;
    options_.prefetch = PIXRUSH_PREFETCH_NONE;
  }
  ~CLoader() override {
    free_loader();
    pixrush_context_free(context_);
  }

  void free_loader() {
    pixrush_loaded_free(std::exchange(loaded_, nullptr));
    pixrush_loader_free(std::exchange(loader_, nullptr));
  }
  pixrush_status create() {
    return pixrush_loader_create(context_, sources_.data(), kCount, &load_, &options_, &loader_,
                                 nullptr);
  }
  pixrush_status next() {
    pixrush_loaded_free(std::exchange(loaded_, nullptr));
    return pixrush_loader_next(loader_, &loaded_, nullptr);
  }

  // Compares the loader's next batch with the first of a list in C++.
  void expect_next(LoaderOptions options) {
    options.batch_size = kCount;
    const std::optional<LoaderBatch> batch = Loader(reference_, sources_of(files_), options).next();
    ASSERT_EQ(next(), PIXRUSH_OK);
    size_t view = 0;
    for (const ViewBatch& expected : batch ? batch->views : std::vector<ViewBatch>()) {
      expect_view(pixrush_loaded_view(loaded_, view++), expected);
    }
    EXPECT_EQ(pixrush_loaded_view(loaded_, view), nullptr);
  }

  std::vector<File> files_;
  std::vector<File> masks_;
  std::vector<pixrush_source> sources_;
  std::vector<pixrush_source> mask_sources_;
  pixrush_load_options load_ = sized<pixrush_load_options>();
  pixrush_loader_options options_ = sized<pixrush_loader_options>();
  pixrush_context* context_ = nullptr;
  pixrush_loader* loader_ = nullptr;
  pixrush_loaded* loaded_ = nullptr;
  Context reference_{{.device = Device::cpu()}};
};

TEST_F(CLoader, LoadsPixelsAsBfloat16WithEitherCentering) {
  // Three columns are left over, so the two centerings start at columns 2 and 1.
  Samples image(5, 2, 1, DType::uint8);
  image.bytes = {0, 255, 51, 0, 0, 0, 0, 255, 51, 0};
  const pixrush_image pixels = c_image_of(image);
  auto source = sized<pixrush_source>();
  source.pixels = &pixels;
  load_.width = load_.height = 2;
  load_.mode = PIXRUSH_MODE_GRAY;
  load_.dtype = PIXRUSH_DTYPE_BFLOAT16;
  const auto load = [&] {
    std::array<u16, 4> row{};
    auto tensor = sized<pixrush_tensor>();
    EXPECT_EQ(pixrush_load(context_, &source, 1, &load_, &loaded_, nullptr), PIXRUSH_OK);
    const pixrush_tensors* tensors = pixrush_loaded_tensors(loaded_);
    EXPECT_EQ(pixrush_tensors_entries(tensors, &tensor, 1, nullptr), PIXRUSH_OK);
    EXPECT_EQ(tensor.dtype, PIXRUSH_DTYPE_BFLOAT16);
    EXPECT_EQ(pixrush_tensors_read(tensors, 0, row.data(), sizeof row, nullptr, nullptr),
              PIXRUSH_OK);
    free_loader();
    return row;
  };
  constexpr u16 kOne = 0x3F80;
  constexpr u16 kFifth = 0x3E4D;  // The float is 0x3E4CCCCD, which rounds up.
  EXPECT_THAT(load(), ElementsAre(kFifth, 0, kOne, kFifth));
  load_.floor_centering = 1;
  EXPECT_THAT(load(), ElementsAre(kOne, kFifth, 0, kOne));
  source.path = "also.png";
  EXPECT_EQ(pixrush_load(context_, &source, 1, &load_, &loaded_, nullptr),
            PIXRUSH_ERROR_INVALID_ARGUMENT);
}

TEST_F(CLoader, LoadsAPalettesIndices) {
  load_.mode = PIXRUSH_MODE_INDEX;
  load_.dtype = PIXRUSH_DTYPE_UINT8;
  load_.filter = PIXRUSH_RESAMPLING_NEAREST;
  ASSERT_EQ(pixrush_load(context_, mask_sources_.data(), kCount, &load_, &loaded_, nullptr),
            PIXRUSH_OK);
  const LoadOptions options{.width = 9,
                            .height = 8,
                            .filter = Resampling::nearest,
                            .mode = Mode::index,
                            .dtype = DType::uint8};
  expect_tensor(loaded_, 0, reference_.load(sources_of(masks_), options).tensor);
}

TEST_F(CLoader, TakesEveryAugmentation) {
  auto augmentation = sized<pixrush_augmentation>();
  augmentation.rand_augment_operations = 3;
  augmentation.rand_augment_magnitude = 12;
  augmentation.trivial_augment = 1;
  augmentation.augment_filter = PIXRUSH_RESAMPLING_BILINEAR;
  augmentation.jitter_brightness = 0.4;
  augmentation.jitter_contrast = 0.3;
  augmentation.jitter_saturation = 0.2;
  augmentation.jitter_hue = 0.1;
  augmentation.gray_probability = 0.5;
  augmentation.blur_probability = 0.7;
  augmentation.blur_min_sigma = 0.3;
  augmentation.blur_max_sigma = 0.6;
  augmentation.solarize_probability = 0.8;
  augmentation.solarize_threshold = 99;
  augmentation.erase_probability = 0.9;
  augmentation.erase_min_scale = 0.2;
  augmentation.erase_max_scale = 0.5;
  augmentation.erase_min_ratio = 0.6;
  augmentation.erase_max_ratio = 0.9;
  augmentation.rounding = PIXRUSH_ROUNDING_PILLOW12;
  options_.augmentation = &augmentation;
  options_.seed = 5;
  EXPECT_EQ(create(), PIXRUSH_ERROR_INVALID_ARGUMENT);
  augmentation.jitter_probability = 0.75;
  ASSERT_EQ(create(), PIXRUSH_OK);
  expect_next({.load = {.width = 9, .height = 8},
               .seed = 5,
               .augmentation = {RandAugment{3, 12}, true, ColorJitter{0.4, 0.3, 0.2, 0.1, 0.75},
                                0.5, RandomBlur{0.7, 0.3, 0.6}, RandomSolarize{0.8, 99},
                                RandomErase{0.9, 0.2, 0.5, 0.6, 0.9}, Resampling::bilinear,
                                Rounding::pillow12}});
}

TEST_F(CLoader, TakesViewsAndMasks) {
  auto augmentation = sized<pixrush_augmentation>();
  augmentation.blur_probability = augmentation.solarize_probability = 1;
  augmentation.erase_probability = 1;
  const float mean = 0.5F;
  const float deviation = 0.25F;
  std::vector views(3, sized<pixrush_loader_view>());
  for (pixrush_loader_view& view : views) {
    view.width = 7;
    view.height = 10;
  }
  views[0].augmentation = &augmentation;
  views[0].random_crop = 1;
  views[0].min_scale = views[0].random_flip = 0.5;
  views[1].fit = PIXRUSH_FIT_PAD;
  views[1].filter = PIXRUSH_RESAMPLING_LANCZOS;
  views[2].shorter_side = 12;
  views[2].mean = &mean;
  views[2].std = &deviation;
  views[2].mean_count = views[2].std_count = 1;
  load_ = sized<pixrush_load_options>();
  options_.views = views.data();
  options_.view_count = views.size();
  options_.masks = mask_sources_.data();
  options_.mask_dtype = PIXRUSH_DTYPE_UINT16;
  options_.mask_fill = PIXRUSH_MASK_FILL_ZERO;
  ASSERT_EQ(create(), PIXRUSH_OK);
  const LoaderView augmented{.width = 7,
                             .height = 10,
                             .random_crop = RandomCrop{.min_scale = 0.5},
                             .random_flip = 0.5,
                             .augmentation = {.random_blur = RandomBlur{1},
                                              .random_solarize = RandomSolarize{1},
                                              .random_erase = RandomErase{1}}};
  expect_next(
      {.views =
           {augmented,
            {7, 10, Fit::pad, Resampling::lanczos},
            {.width = 7, .height = 10, .shorter_side = 12, .mean = {mean}, .std = {deviation}}},
       .masks = sources_of(masks_),
       .mask_dtype = DType::uint16,
       .mask_fill = 0});
}

TEST_F(CLoader, ReadsAStreamAndReleasesEachSample) {
  struct Reader {
    std::span<pixrush_source> sources;
    std::span<pixrush_source> masks;
    size_t position = 0;
    std::atomic<size_t> released = 0;
  } reader{sources_, mask_sources_};
  auto stream = sized<pixrush_sample_stream>();
  stream.user_data = &reader;
  const auto create_stream = [&] {
    return pixrush_loader_create_stream(context_, &stream, &load_, &options_, &loader_, nullptr);
  };
  EXPECT_EQ(create_stream(), PIXRUSH_ERROR_INVALID_ARGUMENT);
  stream.start = [](void* /*user_data*/, u64 epoch) -> pixrush_status {
    return epoch == 0 ? PIXRUSH_OK : PIXRUSH_ERROR_IO;
  };
  stream.next = [](void* user_data, pixrush_sample* sample) -> pixrush_status {
    Reader& from = *static_cast<Reader*>(user_data);
    if (const size_t i = from.position++; i < from.sources.size()) {
      sample->source = &from.sources[i];
      sample->mask = &from.masks[i];
      sample->label = -static_cast<std::int64_t>(i);
      sample->user_data = &from.sources[i];
    }
    return PIXRUSH_OK;
  };
  stream.release = [](void* user_data, void* /*sample_user_data*/) {
    ++static_cast<Reader*>(user_data)->released;
  };
  ASSERT_EQ(create_stream(), PIXRUSH_OK);
  expect_next({.load = {.width = 9, .height = 8}, .masks = sources_of(masks_)});
  const pixrush_loaded_row row = rows_of(loaded_).at(2);
  EXPECT_EQ(row.label, -2);
  EXPECT_EQ(row.user_data, &sources_[2]);
  EXPECT_EQ(reader.released.load(), 0);
  EXPECT_EQ(next(), PIXRUSH_OK);
  EXPECT_EQ(loaded_, nullptr);
  EXPECT_EQ(next(), PIXRUSH_ERROR_IO);
  free_loader();
  EXPECT_EQ(reader.released.load(), kCount);
}

TEST_F(CLoader, ReadsShardsAndResumes) {
  // The first sample has a caption, the second has an empty one, and the others have none.
  std::string archive;
  for (size_t i = 0; i < kCount; ++i) {
    archive += tar_member(concat(i, ".cls"), concat(10 * i)) +
               tar_member(concat(i, ".jpg"), as_text(files_[i])) +
               tar_member(concat(i, ".seg.png"), as_text(masks_[i])) +
               tar_member(concat(i, ".thumb.jpg"), "") +
               (i < 2 ? tar_member(concat(i, ".txt"), i == 0 ? "a cat" : "") : "");
  }
  const ShardFolder folder;
  folder.write("0.tar", archive + tar_end());
  const std::string path = folder.path_of("0.tar");
  const std::array paths{path.c_str()};
  const std::array members{"txt"};
  const pixrush_shard_options shards{sizeof shards, "jpg", "seg.png", members.data(), 1};
  const auto create_shards = [&] {
    free_loader();
    return pixrush_loader_create_shards(context_, paths.data(), 1, &shards, &load_, &options_,
                                        &loader_, nullptr);
  };
  ASSERT_EQ(create_shards(), PIXRUSH_OK);
  expect_next({.load = {.width = 9, .height = 8}, .masks = sources_of(masks_)});
  const std::vector<pixrush_loaded_row> rows = rows_of(loaded_);
  EXPECT_STREQ(rows.at(3).key, "3");
  EXPECT_EQ(rows[3].label, 30);
  const auto [caption, caption_bytes] = rows[0].members[0];
  EXPECT_EQ(std::string_view(static_cast<const char*>(caption), caption_bytes), "a cat");
  EXPECT_NE(rows[1].members[0].data, nullptr);
  EXPECT_EQ(rows[2].members[0].data, nullptr);

  // The last of three ranks has one sample, which its second batch repeats.
  options_.batch_size = 1;
  options_.rank = 2;
  options_.world_size = 3;
  options_.shuffle_buffer = 2;
  ASSERT_EQ(create_shards(), PIXRUSH_OK);
  ASSERT_EQ(next(), PIXRUSH_OK);
  EXPECT_EQ(rows_of(loaded_).at(0).repeated, 0);
  auto state = sized<pixrush_loader_state>();
  ASSERT_EQ(pixrush_loader_describe(loader_, &state, nullptr), PIXRUSH_OK);
  EXPECT_EQ(std::tuple(state.version, state.batch, state.shuffle_buffer), std::tuple(2, 1, 2));
  ASSERT_EQ(create_shards(), PIXRUSH_OK);
  ASSERT_EQ(pixrush_loader_resume(loader_, &state, nullptr), PIXRUSH_OK);
  ASSERT_EQ(next(), PIXRUSH_OK);
  EXPECT_EQ(rows_of(loaded_).at(0).repeated, 1);
}

}  // namespace
}  // namespace pixrush::test::training
