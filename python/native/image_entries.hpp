// The images that a decode or a transfer returns.
#pragma once

#include "python/native/images.hpp"

namespace pixrush::python {

// A Python object for each image takes longer to make and to drop than a small file takes to
// decode. So the objects are made when they are first needed, and a batch is exported or passed to
// a call without them.
class ImageEntries {
 public:
  ImageEntries(Batch batch, const ImageArgument* out);

  [[nodiscard]] size_t size() const { return batch_.size(); }
  [[nodiscard]] std::optional<ImageHandle> handle(size_t index) const {
    return batch_.ok(index)
               ? std::optional(ImageHandle{batch_[index], memory_of(index), !outputs_.empty()})
               : std::nullopt;
  }
  // Returns the same list each time, with None for each entry that failed.
  List<std::optional<ImageHandle>> list();
  // Returns nothing if an entry failed, and otherwise what share_as_array() returns.
  [[nodiscard]] std::optional<Array> share() const;

 private:
  [[nodiscard]] const std::shared_ptr<Memory>& memory_of(size_t index) const {
    return outputs_.empty() ? memory_ : outputs_[index];
  }

  Batch batch_;
  std::shared_ptr<Memory> memory_;                // The memory that the call allocated.
  std::vector<std::shared_ptr<Memory>> outputs_;  // Or else the caller's memory, for each entry.
  std::optional<nb::list> list_;
};

}  // namespace pixrush::python
