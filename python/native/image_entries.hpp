// The images that a call returns.
#pragma once

#include "python/native/images.hpp"

namespace pixrush::python {

// A Python object for each image takes longer to make and to drop than a small file takes to
// decode. So the objects are made when they are first needed, and a batch is exported or passed to
// a call without them.
class ImageEntries {
 public:
  // The images lie in `out`, or else in `memory`. Without either, the call has completed.
  ImageEntries(Batch batch, const ImageArgument* out, std::shared_ptr<Memory> memory = nullptr);

  // Declares that the batch's one image is the first of this many, which are evenly spaced.
  void set_stack(size_t count, std::ptrdiff_t stride_bytes) {
    size_ = count;
    stack_stride_bytes_ = stride_bytes;
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::optional<std::ptrdiff_t> stack_stride_bytes() const {
    return stack_stride_bytes_;
  }
  [[nodiscard]] const std::vector<Error>& errors() const { return batch_.errors(); }
  [[nodiscard]] std::optional<ImageHandle> handle(size_t index) const;
  // Returns the same list each time, with None for each entry that failed.
  List<std::optional<ImageHandle>> list();
  // Returns nothing if an entry failed, and otherwise what share_as_array() returns.
  [[nodiscard]] std::optional<Array> share() const;

 private:
  [[nodiscard]] const std::shared_ptr<Memory>& memory_of(size_t index) const {
    return outputs_.empty() ? memory_ : outputs_[index];
  }

  Batch batch_;
  size_t size_;
  std::optional<std::ptrdiff_t> stack_stride_bytes_;
  std::shared_ptr<Memory> memory_;                // The memory that the call allocated.
  std::vector<std::shared_ptr<Memory>> outputs_;  // Or else the caller's memory, for each entry.
  std::optional<nb::list> list_;
};

}  // namespace pixrush::python
