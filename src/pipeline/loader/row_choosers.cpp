#include "pipeline/loader/row_choosers.hpp"

#include "core/checks.hpp"
#include "pipeline/loader/augment.hpp"
#include "pipeline/loader/draws.hpp"

namespace pixrush::pipeline {
namespace {

Image::Facts row_facts(const ops::resize::ResizeSpec& resize, Mode mode) {
  return {
      .view = {nullptr, resize.canvas.width, resize.canvas.height, resize.channels, resize.dtype},
      .mode = mode,
      .bits = resize.bits,
      .warning = {}};
}

}  // namespace

ImageChooser::ImageChooser(const Recipe& recipe, std::span<const RowEntry> entries, u64 epoch)
    : recipe_(&recipe),
      entries_(entries),
      epoch_(epoch),
      stored_(entries.size()),
      records_(recipe.options.views.size(), std::vector<RowRecord>(entries.size())) {
  for (size_t view = 0; view < records_.size(); ++view) {
    for (size_t row = 0; row < entries.size(); ++row) {
      const size_t index = entries[row].index;
      records_[view][row].flip = recipe.flips.empty()
                                     ? draw_flip({recipe.options.seed, epoch, index, view},
                                                 recipe.options.views[view].random_flip)
                                     : recipe.flips[index % recipe.flips.size()];
    }
  }
}

int ImageChooser::orientation(size_t index, const pixel::StoredImage& stored) {
  stored_[index] = stored;
  return stored.orientation;
}

Crop ImageChooser::crop(size_t index, size_t view, Size picture) {
  const size_t source = entries_[index].index;
  Crop& crop = records_[view][index].crop;
  if (const std::optional<RandomCrop>& ranges = recipe_->options.views[view].random_crop) {
    return crop = draw_crop({recipe_->options.seed, epoch_, source, view}, *ranges, picture);
  }
  return crop = recipe_->crops.empty() ? Crop{0, 0, picture.width, picture.height}
                                       : entry_for_image(recipe_->crops, source);
}

ops::tensor::RowEdits ImageChooser::edits(size_t index, size_t view,
                                          const ops::resize::ResizeSpec& resize) {
  const Augmentation& augmentation = recipe_->options.views[view].augmentation;
  const LoadOptions& load = recipe_->image_loads[view];
  const Draw draw{recipe_->options.seed, epoch_, entries_[index].index, view};
  RowRecord& record = records_[view][index];
  record.steps = draw_steps(draw, augmentation, resize.canvas);
  if (augmentation.random_erase) {
    record.erased = draw_erased(draw, *augmentation.random_erase, resize.canvas);
  }
  record.transform = transform_of(record, resize);
  return {record.flip,
          program_of(record.steps, row_facts(resize, load.mode), augmentation, load.fill),
          record.erased};
}

int MaskChooser::orientation(size_t index, const pixel::StoredImage& stored) {
  const pixel::StoredImage& image = images_->stored_[index];
  if (stored.width != image.width || stored.height != image.height) {
    fail(ErrorKind::invalid_argument, "the mask is ", stored.width, " x ", stored.height,
         ", and its image is ", image.width, " x ", image.height,
         image.is_transposed() ? " before its orientation, which the mask is given too" : "");
  }
  return image.orientation;
}

Crop MaskChooser::crop(size_t index, size_t view, Size /*picture*/) {
  return images_->records_[view][index].crop;
}

ops::tensor::RowEdits MaskChooser::edits(size_t index, size_t view,
                                         const ops::resize::ResizeSpec& resize) {
  const RowRecord& record = images_->records_[view][index];
  return {record.flip, mask_program_of(record.steps, row_facts(resize, Mode::gray),
                                       images_->recipe_->mask_loads[view].fill)};
}

}  // namespace pixrush::pipeline
