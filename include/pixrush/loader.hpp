// Batches for training, read ahead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "pixrush/context.hpp"

namespace pixrush {

/// As torchvision's `RandomResizedCrop` draws its boxes.
struct RandomCrop {
  double min_scale = 0.08;  ///< Its share of the picture's area.
  double max_scale = 1;
  double min_ratio = 3.0 / 4;  ///< Of width to height.
  double max_ratio = 4.0 / 3;
};

/// What a loader does about a source that fails. If every row of a batch fails, it throws under all
/// three.
enum class OnError {
  raise,    ///< `next()` throws.
  keep,     ///< The row is zeros, and not valid.
  replace,  ///< Another source fills the row, with its own index, label, crop and flip.
};

PIXRUSH_API std::string_view to_string(OnError on_error);

struct LoaderOptions {
  std::size_t batch_size = 0;  ///< On this rank.
  /// A list of crops or flips has one for each source. There can be no `out`, and no `poll`.
  LoadOptions load{};
  /// None, or one for each source.
  std::vector<std::int64_t> labels{};
  bool shuffle = false;
  /// The order depends only on this and the epoch, and a source's crop and flip only on those and
  /// its index. All ranks need the same.
  std::uint64_t seed = 0;
  /// The box is stretched to the size of a row, so the `fit` cannot be `pad`.
  std::optional<RandomCrop> random_crop{};
  double random_flip = 0;  ///< The chance of one.
  /// Ranks take the epoch's sources in turn. Its first ones fill up the last turn, so that all
  /// ranks have equally many.
  int rank = 0;
  int world_size = 1;
  /// Leaves out what does not fill a batch on every rank. No source is then repeated.
  bool drop_last = false;
  int prefetch = 3;  ///< How many batches are under way beyond the last one given.
  OnError on_error = OnError::raise;
};

/// Where a loader stands, to keep with a checkpoint. All ranks have the same.
struct LoaderState {
  /// Of these fields, and of how a seed becomes an order, crops and flips.
  static constexpr std::uint64_t kVersion = 1;

  std::uint64_t version = kVersion;
  std::uint64_t epoch = 0;
  std::uint64_t batch = 0;  ///< How many of the epoch's have been given.
  /// The rest must be those of the loader that resumes.
  std::uint64_t sources = 0;
  std::uint64_t batch_size = 0;
  std::uint64_t world_size = 0;
  std::uint64_t seed = 0;
  bool shuffle = false;
  bool drop_last = false;
  bool operator==(const LoaderState&) const = default;
};

/// An error's index is its row, which is valid if another source has replaced the one that failed.
/// All lists but the errors and `failed` have an entry for each row.
struct LoaderBatch : Loaded {
  std::vector<std::size_t> indices;  ///< Among the loader's sources.
  std::vector<std::int64_t> labels;  ///< Empty if the loader has none.
  std::vector<Crop> crops;           ///< What was resized. All zeros in a row that is not valid.
  std::vector<bool> flips;
  std::vector<std::size_t> failed;  ///< For each error, the index of its source.
};

/// The first failure in a batch that a loader does not give.
class PIXRUSH_API LoaderError : public Error {
 public:
  /// For the library's own use.
  LoaderError(const Error& error, LoaderBatch batch)
      : Error(error), batch_(std::make_shared<LoaderBatch>(std::move(batch))) {}
  /// The rows that failed are zeros.
  [[nodiscard]] const LoaderBatch& batch() const noexcept { return *batch_; }

 private:
  std::shared_ptr<const LoaderBatch> batch_;
};

/// Gives the batches of one epoch after another, and loads the next few meanwhile. It uses its
/// context's memory and threads, and may outlive it. Threads may share it. If its batches are for
/// the host, it goes on in a forked child, on the CPU.
class PIXRUSH_API Loader {
 public:
  /// Sources in memory must live as long as it does. Nothing is read before the first `next()`.
  Loader(Context& context, std::vector<Source> sources, LoaderOptions options);
  Loader(Loader&& other) noexcept;
  Loader& operator=(Loader&& other) noexcept;
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// The batches of an epoch, which are equally many on every rank.
  [[nodiscard]] std::size_t size() const;
  /// Sleeps until the next batch is complete. After an epoch's last it gives nothing, once, and is
  /// then at the start of the next epoch. After a `LoaderError` it is at the next batch. If it
  /// throws anything else, or `poll` does, it stays where it was.
  std::optional<LoaderBatch> next(const Poll& poll = {});
  /// Goes to the start of an epoch, unless it has only just resumed within that one.
  void set_epoch(std::uint64_t epoch);

  [[nodiscard]] LoaderState state() const;
  /// Throws `invalid_argument` for a state of another version, or that does not fit this loader.
  void resume(const LoaderState& state);

 private:
  class Feed;
  // In a forked child that is one of its own, or it throws.
  [[nodiscard]] Feed& feed() const;

  std::unique_ptr<Feed> feed_;
};

}  // namespace pixrush
