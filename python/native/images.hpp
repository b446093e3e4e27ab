// Images as the arguments and the results of calls.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pixrush/pixrush.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// The native part of a pixrush.Image.
struct ImageHandle {
  Image image;
  std::shared_ptr<Memory> memory;
  bool borrowed = false;  // Whether the memory was given as `out`.
};

Array array_of(const ImageHandle& handle);

// Throws if the memory is on a GPU other than the context's. The library cannot check this, since a
// context without a GPU cannot tell a GPU's addresses from the host's.
void check_device(const Context& context, Device device, std::string_view role);

struct ImageInMemory {
  const Image* image;
  const std::shared_ptr<Memory>* memory;
};

// Returns the images as one array whose first axis counts them. If `stacked` is false there is one
// image, and no such axis. Returns nothing unless the images have one shape and are evenly spaced
// in one allocation. From now on any stream may read them.
std::optional<Array> share_images(std::span<const ImageInMemory> images, bool stacked);
std::optional<Array> share_as_array(const std::vector<const ImageHandle*>& images, bool stacked);

class ImageEntries;

// One argument of a call, which holds images, arrays and Nones.
class ImageArgument {
 public:
  struct Description {
    std::optional<Mode> mode;
    bool channels_first = false;
    bool is_output = false;
    std::optional<Stream> stream;  // The stream that the caller named, if any.
  };

  // Reads what a user may give: an Image, a Batch, an iterable of images, or one array. That
  // array's first axis counts images if `stacked` is true, or if it has four axes.
  ImageArgument(nb::handle images, bool stacked, const Description& description);

  // If the images are evenly spaced, this returns their stride. Only the first of them is then
  // stored, until list() is called.
  [[nodiscard]] std::optional<std::ptrdiff_t> stack_stride_bytes() const {
    return stack_stride_bytes_;
  }
  [[nodiscard]] const ImageList& first_of_stack() const { return stored_; }
  [[nodiscard]] const ImageList& list() const;
  // A missing image has an empty view.
  [[nodiscard]] std::vector<ImageView> views() const;
  // Returns the memory of an entry. Only an output has it.
  [[nodiscard]] const std::shared_ptr<Memory>& memory(size_t index) const {
    return outputs_.at(stack_stride_bytes_ ? 0 : index);
  }
  [[nodiscard]] const Operand& operand() const { return operand_; }
  [[nodiscard]] size_t size() const { return stack_stride_bytes_ ? stack_count_ : stored_.size(); }
  [[nodiscard]] bool is_single() const { return single_; }
  [[nodiscard]] bool has_pinned() const { return has_pinned_; }
  [[nodiscard]] bool has_arrays() const { return has_arrays_; }
  // Returns whether the description's mode or layout contradicts that of a pixrush.Image in the
  // list.
  [[nodiscard]] bool has_conflict() const { return has_conflict_; }
  // Returns the GPU that any entry is on, or else the host.
  [[nodiscard]] Device device() const { return device_; }

 private:
  void add_items(nb::handle items, const Description& description);
  void add_entries(const ImageEntries& entries, const Description& description);
  void add_missing(const Description& description);
  void add_image(const ImageHandle& handle, const Description& description);
  void add_array(Array array, bool stacked, const Description& description);
  void merge_device(Device device, const Description& description);

  ImageList stored_;
  std::optional<std::ptrdiff_t> stack_stride_bytes_;
  size_t stack_count_ = 0;
  mutable ImageList expanded_;
  std::vector<KeepAlive> owners_;
  std::vector<std::shared_ptr<Memory>> outputs_;
  Operand operand_;
  Device device_ = Device::cpu();
  bool has_device_ = false;
  bool single_ = false;
  bool has_pinned_ = false;
  bool has_arrays_ = false;
  bool has_conflict_ = false;
};

// Rejects a mode or layout that contradicts a pixrush.Image and describes no plain array. The
// caller most likely expected it to convert the image.
void check_description(std::span<const ImageArgument* const> inputs);

}  // namespace pixrush::python
