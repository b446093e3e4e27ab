// The images that a call reads.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// A Batch, an Image, an ImageView, or a range of images or views converts to an ImageList, so a
/// call takes any of them. The pixels may be on the host or on the context's GPU.
class PIXRUSH_API ImageList {
 public:
  ImageList() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  /// Entries that failed in the batch also fail in the call's result.
  ImageList(Batch batch) : images_(std::move(batch.values_)), errors_(std::move(batch.errors_)) {}
  ImageList(const Image& image) { add(image); }
  ImageList(const ImageView& view) { add(view); }
  template <std::ranges::range Range>
  ImageList(const Range& range) {
    for (const auto& each : range) {
      add(each);
    }
  }
  // NOLINTEND(google-explicit-constructor)

  void add(const Image& image) { images_.emplace_back(image); }
  /// Adds a view of your own pixels. By default one to four channels are grey, grey with alpha, RGB
  /// and RGBA, and all bits of a sample are in use. One channel in mode `ycbcr` or `nv12` is a
  /// buffer of planes, which without a `geometry` are 4:2:0 and as wide as the buffer. Throws
  /// `invalid_argument` if the mode, the bits or the geometry do not suit the view.
  void add(const ImageView& view, const std::optional<Mode>& mode = {},
           const std::optional<int>& bits = {}, const PlaneGeometry& geometry = {});
  /// Adds an entry without an image, which keeps later entries at their indices, and fails in the
  /// result.
  void add_missing();
  void reserve(std::size_t count) { images_.reserve(count); }

  [[nodiscard]] std::size_t size() const { return images_.size(); }
  [[nodiscard]] bool ok(std::size_t index) const { return images_.at(index).has_value(); }
  /// Returns the errors of the entries without an image, in order of index.
  [[nodiscard]] const std::vector<Error>& errors() const { return errors_; }
  /// Returns an entry as a call sees it, for example to get the planes of your own buffer. Throws
  /// `invalid_argument` if the entry has no image.
  [[nodiscard]] const Image& at(std::size_t index) const {
    if (index < size()) {
      if (const std::optional<Image>& image = images_[index]) {
        return *image;
      }
    }
    refuse_entry(index);
  }

 private:
  friend class Context;

  [[noreturn]] static void refuse_entry(std::size_t index);

  std::vector<std::optional<Image>> images_;
  std::vector<Error> errors_;
};

}  // namespace pixrush
