#include "python/native/images.hpp"

#include <limits>

#include "core/fail.hpp"
#include "core/views.hpp"
#include "pipeline/operate/stacks.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/image_entries.hpp"
#include "python/native/package.hpp"

namespace pixrush::python {
namespace {

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) {
    text += concat(text.empty() ? "" : ", ", size);
  }
  return "(" + text + ")";
}

// Returns the image in the two or three axes that start at `first`.
ImageView view_of_axes(const Array& array, size_t first, bool channels_first) {
  const bool has_channels = array.shape.size() - first == 3;
  const size_t row_axis = first + (has_channels && channels_first ? 1 : 0);
  const size_t channel = channels_first ? first : row_axis + 2;
  ImageView view{array.data, static_cast<int>(array.shape[row_axis + 1]),
                 static_cast<int>(array.shape[row_axis]),
                 has_channels ? static_cast<int>(array.shape[channel]) : 1, array.dtype};
  // The stride of an axis of length 1 may be anything, so the stride of packed rows is kept.
  const auto set_stride = [&](std::ptrdiff_t& stride_bytes, size_t axis) {
    stride_bytes = array.shape[axis] > 1 ? array.strides_bytes[axis] : stride_bytes;
  };
  set_stride(view.pitch_bytes, row_axis);
  set_stride(view.pixel_stride_bytes, row_axis + 1);
  if (has_channels) {
    set_stride(view.channel_stride_bytes, channel);
  }
  return view;
}

std::ptrdiff_t distance_bytes(ImageInMemory from, ImageInMemory to) {
  return std::bit_cast<std::intptr_t>(to.image->data()) -
         std::bit_cast<std::intptr_t>(from.image->data());
}

}  // namespace

Array array_of(const ImageHandle& handle) {
  const ImageView& view = handle.image.view();
  Array array;
  array.data = view.data;
  array.dtype = view.dtype;
  array.shape = {view.height, view.width, view.channels};
  array.strides_bytes = {view.pitch_bytes, view.pixel_stride_bytes, view.channel_stride_bytes};
  array.device = handle.image.device();
  array.owner = handle.memory;
  array.memory = handle.memory;
  return array;
}

void check_device(const Context& context, Device device, std::string_view role) {
  if (device.is_cuda() && device != context.device()) {
    fail(ErrorKind::invalid_argument, "the ", role, " are on ", to_string(device),
         ", and the call is for ", to_string(context.device()));
  }
}

std::optional<Array> share_as_array(const std::vector<const ImageHandle*>& images, bool stacked) {
  std::vector<ImageInMemory> all(images.size());
  std::ranges::transform(images, all.begin(), [](const ImageHandle* handle) {
    return ImageInMemory{&handle->image, &handle->memory};
  });
  return share_images(all, stacked);
}

std::optional<Array> share_images(std::span<const ImageInMemory> images, bool stacked) {
  if (images.empty()) {
    return std::nullopt;
  }
  const ImageHandle first{*images[0].image, *images[0].memory};
  const ImageView& view = first.image.view();
  const std::ptrdiff_t step_bytes = images.size() > 1
                                        ? distance_bytes(images[0], images[1])
                                        : static_cast<std::ptrdiff_t>(view.packed_bytes());

  for (size_t i = 1; i < images.size(); ++i) {
    if (!same_shape(images[i].image->view(), view) || *images[i].memory != first.memory ||
        distance_bytes(images[i - 1], images[i]) != step_bytes || step_bytes <= 0) {
      return std::nullopt;
    }
  }
  first.memory->share();
  Array array = array_of(first);
  if (stacked) {
    array.shape.insert(array.shape.begin(), std::ssize(images));
    array.strides_bytes.insert(array.strides_bytes.begin(), step_bytes);
  }

  return array;
}

void check_description(std::span<const ImageArgument* const> inputs) {
  if (std::ranges::any_of(inputs, &ImageArgument::has_conflict) &&
      std::ranges::none_of(inputs, &ImageArgument::has_arrays)) {
    fail(ErrorKind::invalid_argument,
         "a pixrush.Image has its own mode and layout; those arguments describe bare arrays, and "
         "convert nothing");
  }
}

ImageArgument::ImageArgument(nb::handle images, bool stacked, const Description& description)
    : operand_(description.stream, description.is_output) {
  if (!has_exchange_api(images)) {
    if (nb::isinstance(images, Package::image)) {
      single_ = true;
      add_image(nb::cast<const ImageHandle&>(native_of(images)), description);
      return;
    }
    if (nb::isinstance(images, Package::batch)) {
      const nb::object entries = images.attr("_entries");
      nb::isinstance<ImageEntries>(entries)
          ? add_entries(nb::cast<const ImageEntries&>(entries), description)
          : add_items(entries, description);
      return;
    }
    if (const nb::object items = Package::converters["as_list"](images); !items.is_none()) {
      add_items(items, description);
      return;
    }
  }
  Array borrowed = borrow_array(images, "an image", operand_);
  single_ = !stacked && borrowed.shape.size() != 4;
  add_array(std::move(borrowed), !single_, description);
}

const ImageList& ImageArgument::list() const {
  if (!stack_stride_bytes_) {
    return stored_;
  }
  expanded_.reserve(stack_count_);
  while (expanded_.size() < stack_count_) {
    expanded_.add(pipeline::image_in_stack(stored_.at(0), expanded_.size(), *stack_stride_bytes_));
  }
  return expanded_;
}

std::vector<ImageView> ImageArgument::views() const {
  std::vector<ImageView> views(size());
  for (size_t i = 0; i < views.size(); ++i) {
    if (stack_stride_bytes_) {
      views[i] =
          moved_by(stored_.at(0).view(), static_cast<std::ptrdiff_t>(i) * *stack_stride_bytes_);
    } else if (stored_.ok(i)) {
      views[i] = stored_.at(i).view();
    }
  }
  return views;
}

void ImageArgument::add_items(nb::handle items, const Description& description) {
  for (const nb::handle item : items) {
    if (item.is_none()) {
      add_missing(description);
    } else if (nb::isinstance<ImageHandle>(item)) {
      add_image(nb::cast<const ImageHandle&>(item), description);
    } else if (item.type().is(Package::image)) {
      add_image(nb::cast<const ImageHandle&>(native_of(item)), description);
    } else {
      add_array(borrow_array(item, "an image", operand_), false, description);
    }
  }
}

void ImageArgument::add_entries(const ImageEntries& entries, const Description& description) {
  const std::optional<std::ptrdiff_t> stride_bytes = entries.stack_stride_bytes();
  stored_.reserve(stride_bytes ? 1 : entries.size());
  for (size_t i = 0; i < (stride_bytes ? 1 : entries.size()); ++i) {
    if (const std::optional<ImageHandle> handle = entries.handle(i)) {
      add_image(*handle, description);
    } else {
      add_missing(description);
    }
  }
  stack_stride_bytes_ = stride_bytes;
  stack_count_ = entries.size();
}

void ImageArgument::add_missing(const Description& description) {
  stored_.add_missing();
  outputs_.resize(description.is_output ? size() : 0);
}

void ImageArgument::add_image(const ImageHandle& handle, const Description& description) {
  has_conflict_ = has_conflict_ || description.channels_first ||
                  description.mode.value_or(handle.image.mode()) != handle.image.mode();
  if (handle.image.device().is_cuda()) {
    operand_.add(handle.memory);
    if (handle.borrowed || description.is_output) {
      operand_.add_untracked(handle.memory);
    }
  }
  merge_device(handle.image.device(), description);
  stored_.add(handle.image);
  if (description.is_output) {
    outputs_.push_back(handle.memory);
  } else if (handle.borrowed) {
    owners_.push_back(handle.memory);
  }
}

void ImageArgument::add_array(Array array, bool stacked, const Description& description) {
  if (array.dtype > DType::float32) {
    throw_bad_dtype(std::string(to_string(array.dtype)));
  }
  const size_t first = stacked ? 1 : 0;
  const char* role = description.is_output ? "output " : "image ";
  const auto fail_shape = [&](std::string_view reason) {
    fail(ErrorKind::invalid_argument, role, size(), " has the shape ", shape_text(array.shape),
         reason);
  };
  if (array.shape.size() < first + 2 || array.shape.size() > first + 3) {
    fail_shape(stacked ? ", and a batch is N x height x width, with or without channels"
                       : ", and an image is height x width, with or without channels");
  }
  const auto [shortest, longest] = std::ranges::minmax(std::span(array.shape).subspan(first));
  if (shortest < 1) {
    fail_shape(", which holds no pixel");
  }
  if (longest > std::numeric_limits<int>::max()) {
    fail_shape(", which is too large");
  }
  if (description.is_output && array.read_only) {
    fail(ErrorKind::invalid_argument, "output ", size(), " is read-only");
  }
  if (array.strides_bytes.empty()) {
    array.strides_bytes = packed_strides(array);
  }
  const ImageView view = view_of_axes(array, first, description.channels_first);
  if (view.channels > 4) {
    fail_shape(description.is_output
                   ? ", and its last axis is for 1 to 4 channels; for channels first, "
                     "give a transposed view"
                   : ", and an image has 1 to 4 channels; layout='hwc' has them last, "
                     "and layout='chw' first");
  }
  merge_device(array.device, description);
  const auto memory = description.is_output ? std::make_shared<Memory>(array.owner) : nullptr;
  if (array.device.is_cuda()) {
    operand_.keep(array.owner);
    if (memory) {
      operand_.add(memory);
    }
  }
  owners_.push_back(array.owner);
  has_arrays_ = true;
  has_pinned_ = has_pinned_ || array.pinned;
  const size_t count = stacked ? array.shape[0] : 1;
  if (count > 0) {
    stored_.add(view, description.mode);
    outputs_.resize(memory ? size() : 0, memory);
  }
  if (count > 1) {
    stack_stride_bytes_ = array.strides_bytes[0];
    stack_count_ = count;
  }
}

void ImageArgument::merge_device(Device device, const Description& description) {
  const bool must_match = description.is_output ? std::exchange(has_device_, true)
                                                : device.is_cuda() && device_.is_cuda();
  if (must_match && device != device_) {
    fail(ErrorKind::invalid_argument, description.is_output ? "output " : "image ", size(),
         " is on ", to_string(device), ", and one before it on ", to_string(device_));
  }
  device_ = device.is_cuda() ? device : device_;
}

}  // namespace pixrush::python
