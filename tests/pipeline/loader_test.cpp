// Tests a loader's views, streams and shards from C++. The Python tests compare its rows with
// torchvision's.
#include <gmock/gmock.h>

#include <set>

#include "pipeline/loader/tar.hpp"
#include "support/jpeg_files.hpp"
#include "support/platform.hpp"
#include "support/png_kinds.hpp"
#include "support/tar_files.hpp"

namespace pixrush::test::feeding {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

File bytes_of(const Tensor& tensor) {
  const Tensor copy = tensor.copy(Device::cpu());
  const auto* first = static_cast<const u8*>(copy.data());
  return {first, first + copy.view().bytes()};
}

std::vector<LoaderBatch> rest_of_epoch(Loader& loader) {
  std::vector<LoaderBatch> batches;
  while (std::optional<LoaderBatch> batch = loader.next()) {
    batches.push_back(std::move(*batch));
  }
  return batches;
}

void expect_same_view(const ViewBatch& actual, const ViewBatch& expected) {
  EXPECT_TRUE(bytes_of(actual.tensor) == bytes_of(expected.tensor));
  EXPECT_TRUE(actual.masks && expected.masks &&
              bytes_of(*actual.masks) == bytes_of(*expected.masks));
  EXPECT_TRUE(std::ranges::equal(actual.rows, expected.rows, {}, &RowRecord::transform,
                                 &RowRecord::transform));
}

// One view has only RandAugment, one has everything else, and one has no steps.
std::vector<LoaderView> any_views(Random& random) {
  using enum Resampling;
  const auto side = [&] { return random.between(3, 36); };
  return {{.width = side(),
           .height = side(),
           .random_crop = RandomCrop{},
           .random_flip = 0.5,
           .augmentation = {.rand_augment = RandAugment{3, 15},
                            .augment_filter = random.among({nearest, bilinear, bicubic})}},
          {.width = side(),
           .height = side(),
           .fit = Fit::pad,
           .filter = bicubic,
           .random_flip = 0.5,
           .augmentation = {.trivial_augment = true,
                            .color_jitter = ColorJitter{0.4, 0.4, 0.4, 0.1, 0.8},
                            .random_gray = 0.2,
                            .random_blur = RandomBlur{.max_sigma = random.among({2.0, 12.0})},
                            .random_solarize = RandomSolarize{},
                            .random_erase = RandomErase{}}},
          {.width = side(), .height = side(), .augmentation = {.random_erase = RandomErase{}}}};
}

TEST(LoaderViews, HaveTheSameRowsAndMasksOnBothEngines) {
  std::vector<File> images;
  std::vector<File> masks;
  for (int i = 0; i < 7; ++i) {
    const int width = 30 + 3 * i;
    const int height = 41 - 2 * i;
    images.push_back(i == 3
                         ? File{1, 2, 3}
                         : with_orientation(make_jpeg({.width = width, .height = height}), 1 + i));
    masks.push_back(make_png({.width = width, .height = height, .color_type = 3 * (i % 2)}));
  }
  Random random(1);
  Context context;
  std::set<AugmentKind> kinds;
  for (int round = 0; round < 5 * thoroughness(); ++round) {
    SCOPED_TRACE(round);
    vary_schedule(round);
    using enum DType;
    LoaderOptions options{
        .batch_size = images.size(),
        .load = {.fill = {90},
                 .mode = std::array{Mode::rgb, Mode::gray, Mode::bgr, Mode::rgba}[round % 4],
                 .layout = random.among({Layout::chw, Layout::hwc}),
                 .dtype = std::array{uint8, float32, bfloat16, float16}[(round + round / 4) % 4]},
        .seed = random.bits(),
        .prefetch = 0,
        .on_error = OnError::keep,
        .views = any_views(random),
        .masks = sources_of(masks),
        .mask_dtype = round % 2 == 0 ? uint8 : uint16};
    const auto batch_on = [&](Engine engine) {
      options.load.engine = engine;
      Loader loader(context, sources_of(images), options);
      return rest_of_epoch(loader).at(0);
    };
    const LoaderBatch expected = batch_on(Engine::cpu);
    const LoaderBatch actual = batch_on(Engine::cuda);
    EXPECT_EQ(actual.tensor.engine(), Engine::cuda);
    EXPECT_THAT(actual.failed, ElementsAre(3));
    for (size_t view = 0; view < options.views.size(); ++view) {
      SCOPED_TRACE(concat("view ", view));
      expect_same_view(actual.views.at(view), expected.views.at(view));
      for (const RowRecord& row : actual.views[view].rows) {
        std::ranges::transform(row.steps, std::inserter(kinds, kinds.end()), &AugmentStep::kind);
      }
    }
  }
  EXPECT_EQ(kinds.size(), static_cast<size_t>(AugmentKind::blur) + 1);
}

// Sample i has the label 100 + i, and a picture whose pixels are all i.
constexpr int kSamples = 11;
constexpr int kFirstLabel = 100;

File picture_of(int sample) {
  bench::Canvas canvas(4, 4);
  std::ranges::fill(canvas.samples, sample);
  return libjpeg_file(canvas,
                      [](jpeg_compress_struct& library) { jpeg_set_quality(&library, 100, TRUE); });
}

LoaderOptions one_pixel_rows() {
  return {.batch_size = 3,
          .load = {.width = 1, .height = 1, .mode = Mode::gray, .dtype = DType::uint8}};
}

// Returns the samples of these batches, and checks that their pixels and labels belong to them.
std::vector<size_t> samples_in(const std::vector<LoaderBatch>& batches) {
  std::vector<size_t> samples;
  for (const LoaderBatch& batch : batches) {
    const File pixels = bytes_of(batch.tensor);
    for (size_t row = 0; row < pixels.size(); ++row) {
      EXPECT_EQ(pixels[row], samples.emplace_back(batch.indices.at(row)));
      EXPECT_EQ(batch.labels.at(row), kFirstLabel + pixels[row]);
    }
  }
  return samples;
}

using MakeLoader = std::function<Loader(const LoaderOptions&)>;

void expect_shuffling_and_resuming(const MakeLoader& make_loader) {
  LoaderOptions options = one_pixel_rows();
  options.shuffle_buffer = 4;
  Loader loader = make_loader(options);
  const std::vector<size_t> first_epoch = samples_in(rest_of_epoch(loader));
  EXPECT_THAT(first_epoch, testing::WhenSorted(ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)));
  ASSERT_TRUE(loader.next());
  const LoaderState saved = loader.state();
  EXPECT_EQ(std::tuple(saved.version, saved.epoch, saved.batch, saved.shuffle_buffer),
            std::tuple(LoaderState::kBufferedVersion, 1, 1, 4));
  const std::vector<size_t> rest = samples_in(rest_of_epoch(loader));
  EXPECT_NE(rest, std::vector(first_epoch.begin() + 3, first_epoch.end()));

  Loader resumed = make_loader(options);
  resumed.resume(saved);
  resumed.set_epoch(1);
  EXPECT_EQ(samples_in(rest_of_epoch(resumed)), rest);
  EXPECT_EQ(resumed.state(), loader.state());
  options.shuffle_buffer = 5;
  EXPECT_THAT(thrown_by([&] { make_loader(options).resume(saved); }),
              HasSubstr("shuffle_buffer is 4"));
}

// Returns the samples of one of two ranks. Only the second has a repeated row, which is its last.
std::vector<size_t> samples_of_rank(const MakeLoader& make_loader, int rank) {
  LoaderOptions options = one_pixel_rows();
  options.rank = rank;
  options.world_size = 2;
  Loader loader = make_loader(options);
  const std::vector<LoaderBatch> batches = rest_of_epoch(loader);
  EXPECT_THAT(batches.at(1).repeated, ElementsAre(false, false, rank == 1));
  return samples_in(batches);
}

// Only the loader keeps the files alive, so the sanitizer sees one that is released too soon.
struct CountingStream : SampleStream {
  void start(u64 /*epoch*/) override { position = 0; }
  void read(size_t count, std::vector<LoaderSample>& samples) override {
    for (; count > 0 && position < kSamples; --count, ++position) {
      if (position == fails_at) {
        fails_at.reset();
        fail(ErrorKind::io, "the stream has stalled");
      }
      const auto file = std::make_shared<File>(picture_of(position));
      samples.push_back({Source::memory(*file), kFirstLabel + position, {}, file});
      files.push_back(file);
    }
  }

  int position = 0;
  std::optional<int> fails_at;
  std::vector<std::weak_ptr<File>> files;
};

class LoaderStream : public testing::Test {
 protected:
  Context context_;
  std::shared_ptr<CountingStream> stream_;
  MakeLoader make_loader_ = [this](const LoaderOptions& options) {
    stream_ = std::make_shared<CountingStream>();
    return Loader::stream(context_, stream_, options);
  };
};

TEST_F(LoaderStream, IsShuffledAndResumes) { expect_shuffling_and_resuming(make_loader_); }

TEST_F(LoaderStream, IsDealtToTheRanksInTurn) {
  EXPECT_THAT(samples_of_rank(make_loader_, 0), ElementsAre(0, 2, 4, 6, 8, 10));
  EXPECT_THAT(samples_of_rank(make_loader_, 1), ElementsAre(1, 3, 5, 7, 9, 0));
}

TEST_F(LoaderStream, IsReadOnlyAsNeededAndLosesNothingToAnException) {
  LoaderOptions options = one_pixel_rows();
  options.prefetch = 1;
  {
    Loader loader = make_loader_(options);
    stream_->fails_at = 7;
    EXPECT_EQ(loader.size(), 0);
    EXPECT_EQ(stream_->position, 0);
    ASSERT_TRUE(loader.next());
    EXPECT_EQ(stream_->position, 6);
    EXPECT_THAT(thrown_by([&] { loader.next(); }), HasSubstr("the stream has stalled"));
    EXPECT_THAT(samples_in(rest_of_epoch(loader)), ElementsAre(3, 4, 5, 6, 7, 8, 9, 10));
  }
  EXPECT_TRUE(std::ranges::all_of(stream_->files, &std::weak_ptr<File>::expired));
}

class LoaderShards : public testing::Test {
 protected:
  // The shards have 4, 4 and 3 samples. Only the even samples have a caption.
  LoaderShards() {
    std::array<std::string, 3> shards;
    for (int i = 0; i < kSamples; ++i) {
      shards.at(i / 4) += tar_member(concat("s", i, ".cls"), concat(kFirstLabel + i, "\n")) +
                          tar_member(concat("s", i, ".JPG"), as_text(picture_of(i))) +
                          (i % 2 == 0 ? tar_member(concat("s", i, ".txt"), concat(i)) : "");
    }
    for (size_t i = 0; i < shards.size(); ++i) {
      folder_.write(concat("0", i, ".tar"), shards[i] + tar_end());
    }
  }

  // Returns each member's name and size, followed by the error if there is one.
  std::string listing_of(std::string_view archive) {
    folder_.write("listed.tar", archive);
    std::string listing;
    const std::string error = thrown_by([&] {
      CancelToken never;
      pipeline::for_each_tar_member(
          folder_.path_of("listed.tar"), never, [&](const pipeline::TarMember& member) {
            EXPECT_EQ(as_text(member.start),
                      archive.substr(member.offset_bytes, member.bytes).substr(0, kTarBlockBytes));
            listing += concat(member.name, " ", member.bytes, ", ");
          });
    });
    return listing + error;
  }

  ShardFolder folder_;
  Context context_;
  MakeLoader make_loader_ = [this](const LoaderOptions& options) {
    return Loader::shards(context_, {folder_.path_of("{00..02}.tar")}, {.members = {"txt"}},
                          options);
  };
};

TEST_F(LoaderShards, AreShuffledAndResume) { expect_shuffling_and_resuming(make_loader_); }

TEST_F(LoaderShards, AreCutIntoAPartForEachRank) {
  EXPECT_THAT(samples_of_rank(make_loader_, 0), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(samples_of_rank(make_loader_, 1), ElementsAre(6, 7, 8, 9, 10, 6));
}

TEST_F(LoaderShards, GiveKeysAndOtherMembers) {
  Loader loader = make_loader_(one_pixel_rows());
  EXPECT_EQ(loader.size(), 4);
  const LoaderBatch batch = rest_of_epoch(loader).at(1);
  EXPECT_THAT(batch.keys, ElementsAre("s3", "s4", "s5"));
  EXPECT_THAT(batch.members, ElementsAre(ElementsAre(std::nullopt), ElementsAre(File{'4'}),
                                         ElementsAre(std::nullopt)));
}

TEST_F(LoaderShards, AreRefusedWhereverTheyAreCutOrAHeaderIsDamaged) {
  std::string archive = tar_of_every_header(std::string(700, 'x'));
  EXPECT_EQ(listing_of(archive), "a.cls 1, b.jpg 700, c.jpg 700, d.cls 0, ");
  // The first block of zeros is enough to end an archive.
  for (size_t bytes = kTarBlockBytes; bytes < archive.size() - kTarBlockBytes; bytes += 128) {
    EXPECT_THAT(listing_of(archive.substr(0, bytes)), HasSubstr("truncated: ")) << bytes;
  }
  archive[3 * kTarBlockBytes] ^= 1;
  EXPECT_THAT(listing_of(archive), StartsWith("a.cls 1, malformed: "));
}

}  // namespace
}  // namespace pixrush::test::feeding
