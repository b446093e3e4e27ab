// Makes one batch of a loader's sources, with their crops, flips and labels, and replaces the rows
// that fail.
#pragma once

#include <vector>

#include "pipeline/load/load.hpp"
#include "pixrush/loader.hpp"

namespace pixrush::pipeline {

// Any number of threads may use one reader at once.
class BatchReader {
 public:
  // The options must have been checked.
  BatchReader(std::vector<Source> sources, LoaderOptions options);

  [[nodiscard]] size_t source_count() const { return sources_.size(); }
  // The lists of crops and flips in these options are empty, since they are indexed by source and
  // not by row.
  [[nodiscard]] const LoaderOptions& options() const { return options_; }

  // `call` must have been begun with options().load.
  [[nodiscard]] LoaderBatch read(const Runtime& runtime, const LoadCall& call,
                                 std::vector<size_t> indices, u64 epoch) const;
  // Throws LoaderError if the batch's errors keep it from being delivered.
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
