#include "python/native/image_entries.hpp"

#include "pipeline/operate/stacks.hpp"

namespace pixrush::python {

ImageEntries::ImageEntries(Batch batch, const ImageArgument* out, std::shared_ptr<Memory> memory)
    : batch_(std::move(batch)), size_(batch_.size()), memory_(std::move(memory)) {
  for (size_t i = 0; i < size() && !memory_; ++i) {
    if (out != nullptr) {
      outputs_.push_back(out->memory(i));
    } else if (batch_.ok(i)) {
      memory_ = Memory::of_completed(batch_[i]);
    }
  }
}

std::optional<ImageHandle> ImageEntries::handle(size_t index) const {
  const bool is_borrowed = !outputs_.empty();
  if (stack_stride_bytes_) {
    return ImageHandle{pipeline::image_in_stack(batch_[0], index, *stack_stride_bytes_),
                       memory_of(0), is_borrowed};
  }
  return batch_.ok(index) ? std::optional(ImageHandle{batch_[index], memory_of(index), is_borrowed})
                          : std::nullopt;
}

List<std::optional<ImageHandle>> ImageEntries::list() {
  if (!list_) {
    nb::list made;
    for (size_t i = 0; i < size(); ++i) {
      made.append(handle(i));
    }
    // A garbage collection may have let another thread make the list meanwhile.
    list_ = list_.value_or(made);
  }
  return *list_;
}

std::optional<Array> ImageEntries::share() const {
  if (size() == 0 || !batch_.errors().empty()) {
    return std::nullopt;
  }
  std::vector<ImageInMemory> images;
  images.reserve(batch_.size());
  for (size_t i = 0; i < batch_.size(); ++i) {
    images.push_back({&batch_[i], &memory_of(i)});
  }
  std::optional<Array> array = share_images(images, true);
  if (array && stack_stride_bytes_) {
    array->shape[0] = static_cast<std::int64_t>(size_);
    array->strides_bytes[0] = *stack_stride_bytes_;
  }
  return array;
}

}  // namespace pixrush::python
