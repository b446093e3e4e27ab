#include "python/native/image_entries.hpp"

namespace pixrush::python {

ImageEntries::ImageEntries(Batch batch, const ImageArgument* out) : batch_(std::move(batch)) {
  for (size_t i = 0; i < size() && !memory_; ++i) {
    if (out != nullptr) {
      outputs_.push_back(out->memory(i));
    } else if (batch_.ok(i)) {
      memory_ = Memory::of_completed(batch_[i]);
    }
  }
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
  images.reserve(size());
  for (size_t i = 0; i < size(); ++i) {
    images.push_back({&batch_[i], &memory_of(i)});
  }
  return share_images(images, true);
}

}  // namespace pixrush::python
