// The samples of a loader that can read them in any order.
#pragma once

#include <memory>
#include <vector>

#include "core/cancel_token.hpp"
#include "pixrush/loader.hpp"
#include "runtime/runtime.hpp"

namespace pixrush::pipeline {

// One row of a batch, before it is loaded.
struct RowEntry {
  size_t index = 0;
  bool is_repeated = false;
  // A stream's entry has its sample from the start. Dataset::read() fills in the others.
  std::optional<LoaderSample> sample{};
  std::string key{};
  std::vector<std::optional<std::vector<u8>>> members{};
};

// Any number of threads may use a dataset at once.
class Dataset : public Polymorphic {
 public:
  [[nodiscard]] virtual size_t size() const = 0;
  [[nodiscard]] virtual bool has_labels() const = 0;
  [[nodiscard]] virtual bool has_keys() const { return false; }
  // Returns the indices of this rank's rows in an epoch, which are rows_per_rank() many.
  [[nodiscard]] virtual std::vector<size_t> order(const LoaderOptions& options,
                                                  u64 epoch) const = 0;
  // Fills in the entries for their indices. A sample that cannot be read gets a source that fails.
  virtual void read(std::span<RowEntry> entries, const Runtime& runtime,
                    CancelToken& cancel) const = 0;
};

inline size_t rows_per_rank(size_t sources, const LoaderOptions& options) {
  return options.drop_last ? sources / options.world_size / options.batch_size * options.batch_size
                           : divide_up(sources, options.world_size);
}

// Returns whether this rank's row at a position of the epoch only makes its rows as many as the
// other ranks'.
inline bool is_repeated(size_t position, size_t sources, const LoaderOptions& options) {
  return position * options.world_size + options.rank >= sources;
}

// Takes the labels and the masks out of the options.
std::shared_ptr<const Dataset> make_list(std::vector<Source> sources, LoaderOptions& options);
// Reads the headers of all shards.
std::shared_ptr<const Dataset> open_shards(const Runtime& runtime,
                                           const std::vector<std::filesystem::path>& paths,
                                           const ShardOptions& options);

}  // namespace pixrush::pipeline
