// A data loader that prefetches batches for training.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "pixrush/augmentation.hpp"
#include "pixrush/context.hpp"
#include "pixrush/loader_sources.hpp"

namespace pixrush {

/// The ranges from which crops are drawn, as in torchvision's `RandomResizedCrop`.
struct RandomCrop {
  double min_scale = 0.08;  ///< The scale is the crop's share of the picture's area.
  double max_scale = 1;
  double min_ratio = 3.0 / 4;  ///< The ratio is the crop's width divided by its height.
  double max_ratio = 4.0 / 3;
};

/// What a loader does about a source that fails. If every row of a batch fails, `next()` throws
/// under all three policies.
enum class OnError {
  raise,    ///< `next()` throws.
  keep,     ///< The row is zeros, and not valid.
  replace,  ///< Another source fills the row, with its own index, label, crop and flip.
};

PIXRUSH_API std::string_view to_string(OnError on_error);

/// One of several rows that a loader makes of each source. The fields mean the same as in
/// `LoadOptions` and `LoaderOptions`.
struct LoaderView {
  int width = 0;
  int height = 0;
  Fit fit = Fit::cover;
  Resampling filter = Resampling::bilinear;
  std::optional<int> shorter_side{};
  std::vector<float> mean{};  ///< If `mean` or `std` is empty, that of the load applies.
  std::vector<float> std{};
  std::optional<RandomCrop> random_crop{};
  double random_flip = 0;
  Augmentation augmentation{};
};

struct LoaderOptions {
  std::size_t batch_size = 0;  ///< The number of rows in a batch on this rank.
  /// A list of crops, flips, frames or levels has one entry for each source. `out` and `poll` must
  /// not be set.
  LoadOptions load{};
  /// No labels, or one for each source.
  std::vector<std::int64_t> labels{};
  bool shuffle = false;
  /// The order depends only on the seed and the epoch. What is drawn for a source depends only
  /// on the seed, the epoch and the source's index. All ranks need the same seed.
  std::uint64_t seed = 0;
  /// A random crop is stretched to the size of a row, so `load.fit` cannot be `pad`.
  std::optional<RandomCrop> random_crop{};
  double random_flip = 0;  ///< The probability of a horizontal flip.
  /// The epoch's sources are dealt to the ranks round-robin. The first sources are repeated at the
  /// end as needed, so that all ranks have equally many.
  int rank = 0;
  int world_size = 1;
  /// Whether to drop the sources that do not fill a batch on every rank. No source is then
  /// repeated.
  bool drop_last = false;
  /// The number of batches being loaded beyond the last one returned. By default it starts at 3.
  /// For batches on the GPU it then grows while next() has to wait, to at most 16, and the batches
  /// take turns on about two fifths of the context's `workspace_bytes`.
  std::optional<int> prefetch{};
  OnError on_error = OnError::raise;
  Augmentation augmentation{};
  /// With views, each source is decoded once and gives a row for each of them. They take the place
  /// of `random_crop`, `random_flip` and `augmentation`, and of the load's size, fit and filter.
  std::vector<LoaderView> views{};
  /// No masks, or one for each source, with a palette or grey samples. A mask has the size and the
  /// orientation of its image's stored pixels.
  std::vector<Source> masks{};
  DType mask_dtype = DType::uint8;  ///< The type is `uint8` or `uint16`.
  int mask_fill = 255;              ///< The value of a mask where its row shows no picture.
  /// For a stream or shards, the number of consecutive samples that are mixed. A number above 1
  /// implies `shuffle`. The default is 10,000 for a stream, and 1,048,576 for shards.
  std::optional<std::size_t> shuffle_buffer{};
};

/// A loader's position, to save with a checkpoint. All ranks have the same state.
struct LoaderState {
  /// The version of these fields, and of how a seed determines the order, crops and flips.
  static constexpr std::uint64_t kVersion = 1;
  /// The version for a stream or shards, which adds `shuffle_buffer`.
  static constexpr std::uint64_t kBufferedVersion = 2;

  std::uint64_t version = kVersion;
  std::uint64_t epoch = 0;
  std::uint64_t batch = 0;  ///< The number of the epoch's batches that have been returned.
  /// The remaining fields must match those of the loader that resumes.
  std::uint64_t sources = 0;  ///< This is 0 for a stream.
  std::uint64_t batch_size = 0;
  std::uint64_t world_size = 0;
  std::uint64_t seed = 0;
  bool shuffle = false;
  bool drop_last = false;
  std::uint64_t shuffle_buffer = 0;
  bool operator==(const LoaderState&) const = default;
};

/// A matrix of 3 x 3, row by row, that takes a source's point (x, y, 1) to the row's. The top left
/// pixel covers the square from (0, 0) to (1, 1), and the source's points are those after
/// orientation.
using RowTransform = std::array<double, 9>;

/// What was drawn for one row of one view. It is all zeros if the row is not valid, but for `flip`.
struct RowRecord {
  Crop crop{};  ///< The region that was resized.
  bool flip = false;
  std::vector<AugmentStep> steps{};  ///< The augmentations, in the order in which they ran.
  Crop erased{};
  RowTransform transform{};
};

struct ViewBatch {
  Tensor tensor;
  std::optional<Tensor> masks;  ///< Rows x height x width, if the loader has masks.
  std::vector<RowRecord> rows;
};

/// An error's index is its row. That row is valid if another source has replaced the one that
/// failed. A list has an entry for each row, unless it says otherwise.
struct LoaderBatch : Loaded {
  /// Each row's index among the loader's sources, or in a stream its position within the epoch.
  std::vector<std::size_t> indices;
  /// Each row's label. The list is empty if the loader has no labels.
  std::vector<std::int64_t> labels;
  /// `tensor`, `crops` and `flips` are those of the first view.
  std::vector<Crop> crops;
  std::vector<bool> flips;
  std::vector<std::size_t> failed;  ///< For each error, the index of its source.
  /// For each error, its source or mask, of which only the name may be used.
  std::vector<Source> failed_sources{};
  std::vector<ViewBatch> views{};  ///< One for each view, or just one if the loader has none.
  /// Whether a row only fills up this rank's last batch. Leave such rows out of an evaluation.
  std::vector<bool> repeated{};
  std::vector<std::shared_ptr<const void>> owners{};  ///< Only a stream's batch has owners.
  std::vector<std::string> keys{};  ///< Only shards have keys, which are the samples' names.
  /// For each row of shards, the bytes of each of `ShardOptions::members` that its sample has.
  std::vector<std::vector<std::optional<std::vector<std::uint8_t>>>> members{};
};

/// The first error of a batch that `Loader::next` throws instead of returning the batch.
class PIXRUSH_API LoaderError : public Error {
 public:
  /// For the library's own use.
  LoaderError(const Error& error, LoaderBatch batch)
      : Error(error), batch_(std::make_shared<LoaderBatch>(std::move(batch))) {}
  /// Returns the batch, in which the rows that failed are zeros.
  [[nodiscard]] const LoaderBatch& batch() const noexcept { return *batch_; }

 private:
  std::shared_ptr<const LoaderBatch> batch_;
};

/// A loader returns the batches of one epoch after another, and loads the next few in the
/// background. It uses its context's memory and threads, and may outlive the context. Threads may
/// share a loader. If its batches are for the host, it keeps working in a forked child, on the CPU.
class PIXRUSH_API Loader {
 public:
  /// Sources in memory must live as long as the loader. Nothing is read before the first `next()`.
  Loader(Context& context, std::vector<Source> sources, LoaderOptions options);
  /// Reads a stream as its samples are needed. Every rank reads all of them, and loads its own. A
  /// row that fails is replaced by another of its batch. `labels` and `masks` must be empty.
  static Loader stream(Context& context, std::shared_ptr<SampleStream> samples,
                       LoaderOptions options);
  /// Reads WebDataset's shards, whose headers are all read now. A member `cls` holds the label.
  /// Each rank gets a consecutive part of the shards, which `shuffle` first puts in a new order. A
  /// path may have ranges such as `{000..127}`. `labels` and `masks` must be empty.
  static Loader shards(Context& context, const std::vector<std::filesystem::path>& paths,
                       const ShardOptions& shards, LoaderOptions options);
  Loader(Loader&& other) noexcept;
  Loader& operator=(Loader&& other) noexcept;
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Returns the number of batches in an epoch, which is the same on every rank. For a stream
  /// that is not known, and this returns 0.
  [[nodiscard]] std::size_t size() const;
  /// Sleeps until the next batch is complete, and returns it. After an epoch's last batch it
  /// returns nothing once, and the loader is then at the start of the next epoch. After a
  /// `LoaderError` the loader is at the next batch. After any other exception, including one from
  /// `poll`, the loader stays where it was.
  std::optional<LoaderBatch> next(const Poll& poll = {});
  /// Moves to the start of an epoch, unless the loader has just resumed within that epoch.
  void set_epoch(std::uint64_t epoch);

  [[nodiscard]] LoaderState state() const;
  /// Continues from a saved state. Throws `invalid_argument` if the state is of another version, or
  /// does not match this loader.
  void resume(const LoaderState& state);

 private:
  class Feed;
  explicit Loader(std::unique_ptr<Feed> feed);
  // In a forked child, this returns the child's own feed or throws.
  [[nodiscard]] Feed& feed() const;

  std::unique_ptr<Feed> feed_;
};

}  // namespace pixrush
