// A list of sources as a dataset.
#include <numeric>

#include "core/fail.hpp"
#include "pipeline/loader/dataset.hpp"
#include "pipeline/loader/random.hpp"

namespace pixrush::pipeline {
namespace {

class SourceList final : public Dataset {
 public:
  SourceList(std::vector<Source> sources, std::vector<std::int64_t> labels,
             std::vector<Source> masks)
      : sources_(std::move(sources)), labels_(std::move(labels)), masks_(std::move(masks)) {
    for (const auto& [name, count] :
         {std::pair("labels", labels_.size()), std::pair("masks", masks_.size())}) {
      if (count != 0 && count != size()) {
        fail(ErrorKind::invalid_argument, "there are ", count, " ", name, " for ", size(),
             " sources");
      }
    }
  }

  [[nodiscard]] size_t size() const override { return sources_.size(); }
  [[nodiscard]] bool has_labels() const override { return !labels_.empty(); }

  // The ranks take the epoch's sources in turn.
  [[nodiscard]] std::vector<size_t> order(const LoaderOptions& options, u64 epoch) const override {
    std::vector<size_t> all(size());
    std::iota(all.begin(), all.end(), 0);
    if (options.shuffle) {
      SplitMix64(SplitMix64::Use::order, {options.seed, epoch}).shuffle<size_t>(all);
    }
    std::vector<size_t> own(rows_per_rank(size(), options));
    for (size_t position = 0; position < own.size(); ++position) {
      own[position] = all[(position * options.world_size + options.rank) % all.size()];
    }
    return own;
  }

  void read(std::span<RowEntry> entries, const Runtime& /*runtime*/,
            CancelToken& /*cancel*/) const override {
    for (RowEntry& entry : entries) {
      entry.sample = {sources_[entry.index], has_labels() ? labels_[entry.index] : 0,
                      masks_.empty() ? std::nullopt : std::optional(masks_[entry.index])};
    }
  }

 private:
  std::vector<Source> sources_;
  std::vector<std::int64_t> labels_;
  std::vector<Source> masks_;
};

}  // namespace

std::shared_ptr<const Dataset> make_list(std::vector<Source> sources, LoaderOptions& options) {
  return std::make_shared<SourceList>(std::move(sources), std::exchange(options.labels, {}),
                                      std::exchange(options.masks, {}));
}

}  // namespace pixrush::pipeline
