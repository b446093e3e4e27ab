// What a loader can read besides a list of sources: a stream of samples, or WebDataset's shards.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pixrush/options.hpp"
#include "pixrush/source.hpp"

namespace pixrush {

struct LoaderSample {
  Source source;
  std::int64_t label = 0;
  /// Either all samples of a stream have a mask, or none.
  std::optional<Source> mask{};
  /// Whatever keeps the sources' memory alive. The batch has it in `owners`. Any thread may release
  /// it.
  std::shared_ptr<const void> owner{};
};

/// The samples of `Loader::stream`. The loader calls these functions only from within `next()`, on
/// the caller's thread, and `next()` throws what they throw.
class PIXRUSH_API SampleStream {
 public:
  SampleStream() = default;
  SampleStream(const SampleStream&) = delete;
  SampleStream& operator=(const SampleStream&) = delete;
  virtual ~SampleStream() = default;

  /// Goes to the first sample of an epoch. Resuming, and dealing to ranks, need the same samples in
  /// the same order each time that the epoch is read.
  virtual void start(std::uint64_t epoch) = 0;
  /// Appends the next `count` samples, or fewer only at the epoch's end. The samples that were
  /// appended before an exception are kept.
  virtual void read(std::size_t count, std::vector<LoaderSample>& samples) = 0;
};

/// A shard is a tar file in which the members of a sample follow each other, and have the same name
/// up to its first dot. An extension is the rest of the name, in any case.
struct ShardOptions {
  /// The extension of the images. By default a sample's image is its one member that holds an image
  /// and is not named below.
  std::string image{};
  std::string mask{};  ///< The extension of the masks, if any.
  /// The extensions of further members, whose bytes each batch is to have.
  std::vector<std::string> members{};
  Poll poll{};  ///< This is called while the shards' headers are read.
};

}  // namespace pixrush
