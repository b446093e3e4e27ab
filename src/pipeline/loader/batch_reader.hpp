// Makes one batch of a loader's samples, with their masks and labels, and replaces the rows that
// fail.
#pragma once

#include <vector>

#include "pipeline/load/load.hpp"
#include "pipeline/loader/dataset.hpp"
#include "pipeline/loader/recipe.hpp"

namespace pixrush::pipeline {

// Any number of threads may use one reader at once.
class BatchReader {
 public:
  // A stream has no dataset.
  BatchReader(std::shared_ptr<const Dataset> dataset, Recipe recipe)
      : dataset_(std::move(dataset)), recipe_(std::move(recipe)) {}

  [[nodiscard]] size_t source_count() const { return dataset_ ? dataset_->size() : 0; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

  // `call` must have been begun with the recipe's load.
  [[nodiscard]] LoaderBatch read(const Runtime& runtime, const LoadCall& call,
                                 std::vector<RowEntry> entries, u64 epoch) const;
  // Throws LoaderError if the batch's errors keep it from being delivered.
  void check(const LoaderBatch& batch) const;

 private:
  [[nodiscard]] LoaderBatch read_once(const Runtime& runtime, LoadCall call,
                                      std::vector<RowEntry> entries, u64 epoch) const;
  void replace_failed_rows(const Runtime& runtime, LoadCall call, u64 epoch,
                           LoaderBatch& batch) const;

  std::shared_ptr<const Dataset> dataset_;
  Recipe recipe_;
};

}  // namespace pixrush::pipeline
