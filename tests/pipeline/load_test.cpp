// Tests the rounds of a load, its stream order and its C interface. The Python tests compare its
// results with Pillow.
#include <gmock/gmock.h>

#include "support/c_structs.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/samples.hpp"

namespace pixrush::test::loading {
namespace {

using testing::ElementsAre;

// The fourth file is not an image.
std::vector<File> make_files(int count, int side) {
  std::vector<File> files;
  files.reserve(count);
  for (int i = 0; i < count; ++i) {
    files.push_back(i == 3 ? File{1, 2, 3} : make_jpeg({.width = side + i, .height = side - i}));
  }
  return files;
}

TEST(Load, RoundsInASmallWorkspaceGiveTheSameRows) {
  const std::vector<File> files = make_files(7, 150);
  LoadOptions options{
      .width = 17, .height = 12, .flip = {true, false, false, true, true, false, true}};
  Context cpu({.device = Device::cpu()});
  const Loaded expected = cpu.load(sources_of(files), options);
  Context small({.workspace_bytes = kMiB});
  for (const Engine engine : kEngines) {
    options.engine = engine;
    const Loaded loaded = small.load(sources_of(files), options);
    EXPECT_EQ(loaded.tensor.to_vector<float>(), expected.tensor.to_vector<float>());
    EXPECT_THAT(loaded.valid, ElementsAre(true, true, true, false, true, true, true));
  }
}

TEST(Load, OutIsNotWrittenBeforeTheStreamsEarlierWork) {
  const std::vector<File> files = make_files(2, 24);
  Context context;
  gpu::OwnedStream stream;
  LoadOptions options{.width = 9, .height = 9, .dtype = DType::uint8, .stream = stream.get()};
  const Tensor out = context.load(sources_of(files), options).tensor;
  const std::vector<u8> expected = out.to_vector<u8>();
  options.out = out.view();
  stall(stream.get());
  gpu::driver::clear(out.view().data, expected.size(), stream.get());
  context.submit_load(sources_of(files), options).get();
  EXPECT_EQ(out.to_vector<u8>(stream.get()), expected);
}

TEST(Load, ALoaderOutlivesItsContextAndMayBeDestroyedWhileBusy) {
  const std::vector<File> files = make_files(5, 24);
  const LoaderOptions options{
      .batch_size = 2, .load = {.width = 5, .height = 4}, .labels = {9, 8, 7, 6, 5}};
  std::optional<Context> context(std::in_place);
  Loader loader(*context, sources_of(files), options);
  const std::vector<Source> first = sources_of(std::span(files).first(2));
  const auto expected = context->load(first, options.load).tensor.to_vector<float>();
  context.reset();
  const std::optional<LoaderBatch> batch = loader.next();
  if (!batch) {
    FAIL() << "the epoch is empty";
  }
  EXPECT_EQ(batch->tensor.to_vector<float>(), expected);
  EXPECT_THAT(batch->labels, ElementsAre(9, 8));
}

class LoadFromC : public testing::Test {
 protected:
  LoadFromC() {
    EXPECT_EQ(pixrush_context_create(nullptr, &context_, nullptr), PIXRUSH_OK);
    for (const File& file : files_) {
      sources_.push_back(source_of(file));
    }
    options_.size = sizeof options_;
    options_.width = 7;
    options_.height = 6;
  }
  ~LoadFromC() override { pixrush_context_free(context_); }

  // Returns the rows, and frees `loaded`.
  static std::vector<pixrush_loaded_row> rows_of(pixrush_loaded* loaded) {
    std::vector<pixrush_loaded_row> rows(pixrush_loaded_size(loaded));
    rows.at(0).size = sizeof rows[0];
    EXPECT_EQ(pixrush_loaded_rows(loaded, rows.data(), rows.size(), nullptr), PIXRUSH_OK);
    pixrush_loaded_free(loaded);
    return rows;
  }

  std::vector<File> files_ = make_files(4, 24);
  std::vector<pixrush_source> sources_;
  pixrush_context* context_ = nullptr;
  pixrush_load_options options_{};
};

TEST_F(LoadFromC, TakesTheSameOptions) {
  const float mean = 0.5F;
  const u8 flip = 1;
  const pixrush_crop crop{2, 1, 9, 20};
  options_.mean = &mean;
  options_.flips = &flip;
  options_.crops = &crop;
  options_.mean_count = options_.flip_count = options_.crop_count = 1;
  options_.layout = PIXRUSH_LAYOUT_HWC;
  options_.fit = PIXRUSH_FIT_STRETCH;
  options_.order = PIXRUSH_PASS_ORDER_PILLOW12;
  options_.width = 9;
  pixrush_pending* pending = nullptr;
  pixrush_loaded* loaded = nullptr;
  ASSERT_EQ(pixrush_submit_load(context_, sources_.data(), 4, &options_, &pending, nullptr),
            PIXRUSH_OK);
  ASSERT_EQ(pixrush_pending_get_loaded(pending, &loaded, nullptr), PIXRUSH_OK);
  pixrush_pending_free(pending);
  const auto expected = Context({.device = Device::cpu()})
                            .load(sources_of(files_), {.width = 9,
                                                       .height = 6,
                                                       .fit = Fit::stretch,
                                                       .order = PassOrder::pillow12,
                                                       .crop = {{2, 1, 9, 20}},
                                                       .flip = {true},
                                                       .layout = Layout::hwc,
                                                       .mean = {mean}})
                            .tensor.to_vector<float>();
  std::vector<float> numbers(expected.size());
  EXPECT_EQ(pixrush_tensors_read(pixrush_loaded_tensors(loaded), 0, numbers.data(),
                                 numbers.size() * sizeof(float), nullptr, nullptr),
            PIXRUSH_OK);
  EXPECT_EQ(numbers, expected);
  EXPECT_EQ(rows_of(loaded).at(3).status, PIXRUSH_ERROR_NOT_AN_IMAGE);
}

TEST_F(LoadFromC, ALoaderReturnsTheErrorOfABadSourceOrReplacesIt) {
  const std::array<std::int64_t, 4> labels{10, 11, 12, 13};
  auto settings = sized<pixrush_loader_options>();
  settings.batch_size = 4;
  settings.labels = labels.data();
  pixrush_loaded* loaded = nullptr;
  const auto first_batch = [&] {
    pixrush_loader* loader = nullptr;
    pixrush_status status =
        pixrush_loader_create(context_, sources_.data(), 4, &options_, &settings, &loader, nullptr);
    status = status == PIXRUSH_OK ? pixrush_loader_next(loader, &loaded, nullptr) : status;
    pixrush_loader_free(loader);
    return status;
  };
  EXPECT_EQ(first_batch(), PIXRUSH_ERROR_NOT_AN_IMAGE);
  settings.on_error = PIXRUSH_ON_ERROR_REPLACE;
  ASSERT_EQ(first_batch(), PIXRUSH_OK);
  const pixrush_loaded_row row = rows_of(loaded).at(3);
  EXPECT_EQ(std::tuple(row.status, row.replaced_status, row.replaced_index),
            std::tuple(PIXRUSH_OK, PIXRUSH_ERROR_NOT_AN_IMAGE, 3));
  EXPECT_LT(row.index, 3);
  EXPECT_EQ(row.label, labels.at(row.index));

  settings.min_scale = 0.5;  // This option is invalid without a random crop.
  EXPECT_EQ(first_batch(), PIXRUSH_ERROR_INVALID_ARGUMENT);
}

TEST_F(LoadFromC, ALoaderEndsItsEpochAndResumes) {
  const std::array<std::int64_t, 4> labels{10, 11, 12, 13};
  pixrush_loader_options settings{};
  settings.size = sizeof settings;
  settings.batch_size = 3;
  settings.labels = labels.data();
  settings.shuffle = settings.prefetch = 1;
  settings.on_error = PIXRUSH_ON_ERROR_KEEP;
  pixrush_loader* loader = nullptr;
  ASSERT_EQ(
      pixrush_loader_create(context_, sources_.data(), 4, &options_, &settings, &loader, nullptr),
      PIXRUSH_OK);
  const auto next = [&] {
    pixrush_loaded* loaded = nullptr;
    EXPECT_EQ(pixrush_loader_next(loader, &loaded, nullptr), PIXRUSH_OK);
    return loaded == nullptr ? std::vector<pixrush_loaded_row>() : rows_of(loaded);
  };
  EXPECT_EQ(pixrush_loader_size(loader), 2);
  EXPECT_EQ(next().size(), 3);
  pixrush_loader_state state{};
  state.size = sizeof state;
  ASSERT_EQ(pixrush_loader_describe(loader, &state, nullptr), PIXRUSH_OK);
  const pixrush_loaded_row last = next().at(0);
  EXPECT_EQ(last.label, labels.at(last.index));
  EXPECT_TRUE(next().empty());
  ASSERT_EQ(pixrush_loader_resume(loader, &state, nullptr), PIXRUSH_OK);
  EXPECT_EQ(next().at(0).index, last.index);
  ++state.version;
  EXPECT_EQ(pixrush_loader_resume(loader, &state, nullptr), PIXRUSH_ERROR_INVALID_ARGUMENT);
  pixrush_loader_free(loader);
}

}  // namespace
}  // namespace pixrush::test::loading
