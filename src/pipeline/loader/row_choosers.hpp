// Draws the rows of a loader's batch, and has the masks follow their images.
#pragma once

#include <span>

#include "pipeline/load/load.hpp"
#include "pipeline/loader/dataset.hpp"
#include "pipeline/loader/recipe.hpp"

namespace pixrush::pipeline {

class ImageChooser final : public RowChooser {
 public:
  // The arguments must outlive the chooser.
  ImageChooser(const Recipe& recipe, std::span<const RowEntry> entries, u64 epoch);

  int orientation(size_t index, const pixel::StoredImage& stored) override;
  Crop crop(size_t index, size_t view, Size picture) override;
  ops::tensor::RowEdits edits(size_t index, size_t view,
                              const ops::resize::ResizeSpec& resize) override;

  // Returns what was drawn for each row of a view.
  std::vector<RowRecord> take_records(size_t view) { return std::move(records_[view]); }

 private:
  friend class MaskChooser;

  const Recipe* recipe_;
  std::span<const RowEntry> entries_;
  u64 epoch_;
  std::vector<pixel::StoredImage> stored_;
  std::vector<std::vector<RowRecord>> records_;  // Each view has one for each row.
};

class MaskChooser final : public RowChooser {
 public:
  // Only rows whose images were loaded may be asked for.
  explicit MaskChooser(const ImageChooser& images) : images_(&images) {}

  int orientation(size_t index, const pixel::StoredImage& stored) override;
  Crop crop(size_t index, size_t view, Size picture) override;
  ops::tensor::RowEdits edits(size_t index, size_t view,
                              const ops::resize::ResizeSpec& resize) override;

 private:
  const ImageChooser* images_;
};

}  // namespace pixrush::pipeline
