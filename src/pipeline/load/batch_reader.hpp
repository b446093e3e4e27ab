// How a loader's sources become one batch: their crops, flips and labels, and the rows that replace
// those that fail.
#pragma once

#include <vector>

#include "pipeline/load/load.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// Any number of threads may read through it at once.
class BatchReader {
 public:
  // The options must be sound.
  BatchReader(std::vector<Source> sources, LoaderOptions options);

  [[nodiscard]] size_t source_count() const { return sources_.size(); }
  // They have no lists of crops and flips, since those are for the sources and not for a batch.
  [[nodiscard]] const LoaderOptions& options() const { return options_; }

  // `call` was begun with those options' `load`.
  [[nodiscard]] LoaderBatch read(const Runtime& runtime, const LoadCall& call,
                                 std::vector<size_t> indices, u64 epoch) const;
  // Throws LoaderError if the batch is not to be given.
  void check(const LoaderBatch& batch) const;

 private:
  [[nodiscard]] Source named_source(size_t index) const;
  [[nodiscard]] LoaderBatch read_once(const Runtime& runtime, LoadCall call,
                                      std::vector<size_t> indices, u64 epoch) const;
  void replace_failed_rows(const Runtime& runtime, LoadCall call, u64 epoch,
                           LoaderBatch& batch) const;

  std::vector<Source> sources_;
  LoaderOptions options_;
  std::vector<Crop> crops_;
  std::vector<bool> flips_;
};

}  // namespace pixrush::pipeline
