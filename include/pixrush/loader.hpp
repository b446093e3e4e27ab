// A data loader that prefetches batches for training.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "pixrush/context.hpp"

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

struct LoaderOptions {
  std::size_t batch_size = 0;  ///< The number of rows in a batch on this rank.
  /// A list of crops or flips has one entry for each source. `out` and `poll` must not be set.
  LoadOptions load{};
  /// No labels, or one for each source.
  std::vector<std::int64_t> labels{};
  bool shuffle = false;
  /// The order depends only on the seed and the epoch. A source's crop and flip depend only on the
  /// seed, the epoch and the source's index. All ranks need the same seed.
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
  /// For batches on the GPU it then grows while next() has to wait, to at most 16, and as far as
  /// their tensors and decoded pixels together fit in the context's `workspace_bytes`.
  std::optional<int> prefetch{};
  OnError on_error = OnError::raise;
};

/// A loader's position, to save with a checkpoint. All ranks have the same state.
struct LoaderState {
  /// The version of these fields, and of how a seed determines the order, crops and flips.
  static constexpr std::uint64_t kVersion = 1;

  std::uint64_t version = kVersion;
  std::uint64_t epoch = 0;
  std::uint64_t batch = 0;  ///< The number of the epoch's batches that have been returned.
  /// The remaining fields must match those of the loader that resumes.
  std::uint64_t sources = 0;
  std::uint64_t batch_size = 0;
  std::uint64_t world_size = 0;
  std::uint64_t seed = 0;
  bool shuffle = false;
  bool drop_last = false;
  bool operator==(const LoaderState&) const = default;
};

/// An error's index is its row. That row is valid if another source has replaced the one that
/// failed. All lists except `errors` and `failed` have an entry for each row.
struct LoaderBatch : Loaded {
  std::vector<std::size_t> indices;  ///< Each row's index among the loader's sources.
  /// Each row's label. The list is empty if the loader has no labels.
  std::vector<std::int64_t> labels;
  std::vector<Crop> crops;  ///< The region that was resized, or all zeros if the row is not valid.
  std::vector<bool> flips;
  std::vector<std::size_t> failed;  ///< For each error, the index of its source.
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
  Loader(Loader&& other) noexcept;
  Loader& operator=(Loader&& other) noexcept;
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Returns the number of batches in an epoch, which is the same on every rank.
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
  // In a forked child, this returns the child's own feed or throws.
  [[nodiscard]] Feed& feed() const;

  std::unique_ptr<Feed> feed_;
};

}  // namespace pixrush
