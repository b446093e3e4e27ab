#include "python/native/images.hpp"

#include <limits>

#include "core/fail.hpp"
#include "core/views.hpp"

namespace pixrush::python {
namespace {

std::string shape_text(std::span<const std::int64_t> shape) {
  std::string text;
  for (const std::int64_t size : shape) {
    text += concat(text.empty() ? "" : ", ", size);
  }
  return "(" + text + ")";
}

// From the last two or three axes.
ImageView view_of_axes(const Array& array, size_t first, bool channels_first) {
  const bool has_channels = array.shape.size() - first == 3;
  const size_t down = first + (has_channels && channels_first ? 1 : 0);
  const size_t channel = channels_first ? first : down + 2;
  ImageView view{array.data, static_cast<int>(array.shape[down + 1]),
                 static_cast<int>(array.shape[down]),
                 has_channels ? static_cast<int>(array.shape[channel]) : 1, array.dtype};
  // The stride of an axis of one entry may be anything, so it stays as in packed rows.
  const auto take = [&](std::ptrdiff_t& stride_bytes, size_t axis) {
    stride_bytes = array.shape[axis] > 1 ? array.strides_bytes[axis] : stride_bytes;
  };
  take(view.pitch_bytes, down);
  take(view.pixel_stride_bytes, down + 1);
  if (has_channels) {
    take(view.channel_stride_bytes, channel);
  }
  return view;
}

std::ptrdiff_t distance_bytes(const HeldImage* from, const HeldImage* to) {
  return std::bit_cast<std::intptr_t>(to->image.data()) -
         std::bit_cast<std::intptr_t>(from->image.data());
}

}  // namespace

Array array_of(const HeldImage& held) {
  const ImageView& view = held.image.view();
  Array array;
  array.data = view.data;
  array.dtype = view.dtype;
  array.shape = {view.height, view.width, view.channels};
  array.strides_bytes = {view.pitch_bytes, view.pixel_stride_bytes, view.channel_stride_bytes};
  array.device = held.image.device();
  array.keeper = held.memory;
  array.memory = held.memory;
  return array;
}

void check_reach(const Context& context, Device device, std::string_view role) {
  if (device.is_cuda() && device != context.device()) {
    fail(ErrorKind::invalid_argument, "the ", role, " are on ", to_string(device),
         ", and the call is for ", to_string(context.device()));
  }
}

std::optional<Array> share_as_array(const std::vector<const HeldImage*>& images, bool stacked) {
  const HeldImage& first = *images.at(0);
  const ImageView& view = first.image.view();
  const std::ptrdiff_t step_bytes = images.size() > 1
                                        ? distance_bytes(images[0], images[1])
                                        : static_cast<std::ptrdiff_t>(view.packed_bytes());

  for (size_t i = 1; i < images.size(); ++i) {
    if (!same_shape(images[i]->image.view(), view) || images[i]->memory != first.memory ||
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

Images::Images(const nb::list& items, const Reading& reading)
    : operand_(reading.stream, reading.is_output) {
  for (const nb::handle item : items) {
    if (item.is_none()) {
      list_.add_missing();
      views_.emplace_back();
      outputs_.resize(reading.is_output ? size() : 0);
    } else if (nb::isinstance<HeldImage>(item)) {
      add_image(nb::cast<const HeldImage&>(item), reading);
    } else {
      add_array(borrow_array(item, "an image", operand_), false, reading);
    }
  }
}

Images::Images(nb::handle array, bool stacked, const Reading& reading)
    : operand_(reading.stream, reading.is_output) {
  Array borrowed = borrow_array(array, "an image", operand_);
  single_ = !stacked && borrowed.shape.size() != 4;
  add_array(std::move(borrowed), !single_, reading);
}

void Images::add_image(const HeldImage& held, const Reading& reading) {
  any_misdescribed_ = any_misdescribed_ || reading.channels_first ||
                      reading.mode.value_or(held.image.mode()) != held.image.mode();
  if (held.image.device().is_cuda()) {
    operand_.add(held.memory);
    if (held.borrowed || reading.is_output) {
      operand_.add_unfollowed(held.memory);
    }
  }
  note_device(held.image.device(), reading);
  list_.add(held.image);
  views_.push_back(held.image.view());
  if (reading.is_output) {
    outputs_.push_back(held.memory);
  } else if (held.borrowed) {
    keepers_.push_back(held.memory);
  }
}

void Images::add_array(Array array, bool stacked, const Reading& reading) {
  if (array.dtype > DType::float32) {
    refuse_dtype(std::string(to_string(array.dtype)));
  }
  const size_t first = stacked ? 1 : 0;
  const auto refuse = [&](std::string_view why) {
    fail(ErrorKind::invalid_argument, reading.is_output ? "output " : "image ", size(),
         " has the shape ", shape_text(array.shape), why);
  };
  if (array.shape.size() < first + 2 || array.shape.size() > first + 3) {
    refuse(stacked ? ", and a batch is N x height x width, with or without channels"
                   : ", and an image is height x width, with or without channels");
  }
  const auto [shortest, longest] = std::ranges::minmax(std::span(array.shape).subspan(first));
  if (shortest < 1) {
    refuse(", which holds no pixel");
  }
  if (longest > std::numeric_limits<int>::max()) {
    refuse(", which is too large");
  }
  if (reading.is_output && array.read_only) {
    fail(ErrorKind::invalid_argument, "output ", size(), " is read-only");
  }
  if (array.strides_bytes.empty()) {
    array.strides_bytes = packed_strides(array);
  }
  ImageView view = view_of_axes(array, first, reading.channels_first);
  if (view.channels > 4) {
    refuse(reading.is_output ? ", and its last axis is for 1 to 4 channels; for channels first, "
                               "give a transposed view"
                             : ", and an image has 1 to 4 channels; layout='hwc' has them last, "
                               "and layout='chw' first");
  }
  note_device(array.device, reading);
  const auto memory = reading.is_output ? std::make_shared<Memory>(array.keeper) : nullptr;
  if (array.device.is_cuda()) {
    operand_.keep(array.keeper);
    if (memory) {
      operand_.add(memory);
    }
  }
  keepers_.push_back(array.keeper);
  any_bare_ = true;
  any_pinned_ = any_pinned_ || array.pinned;
  for (std::int64_t i = 0; i < (stacked ? array.shape[0] : 1); ++i) {
    view.data = static_cast<u8*>(array.data) + i * array.strides_bytes[0];
    list_.add(view, reading.mode);
    views_.push_back(view);
  }
  outputs_.resize(memory ? size() : 0, memory);
}

void Images::note_device(Device device, const Reading& reading) {
  const bool must_match =
      reading.is_output ? std::exchange(any_located_, true) : device.is_cuda() && device_.is_cuda();
  if (must_match && device != device_) {
    fail(ErrorKind::invalid_argument, reading.is_output ? "output " : "image ", size(), " is on ",
         to_string(device), ", and one before it on ", to_string(device_));
  }
  device_ = device.is_cuda() ? device : device_;
}

}  // namespace pixrush::python
