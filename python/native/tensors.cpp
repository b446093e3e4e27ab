#include "python/native/tensors.hpp"

#include <algorithm>

#include "core/views.hpp"
#include "pixrush/context.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

// Moves the second of four axes to the end with a `shift` of 1, and back with 2.
void rotate_axes(Array& array, int shift) {
  for (std::vector<std::int64_t>* axes : {&array.shape, &array.strides_bytes}) {
    std::rotate(axes->begin() + 1, axes->begin() + 1 + shift, axes->end());
  }
}

Array array_of(const TensorHandle& handle) {
  Array array;
  array.data = handle.tensor.data();
  array.dtype = handle.tensor.dtype();
  array.shape = handle.tensor.shape();
  array.strides_bytes = packed_strides(array);
  if (handle.is_channels_last) {
    rotate_axes(array, 2);
  }
  array.device = handle.tensor.device();
  array.owner = handle.memory;
  array.memory = handle.memory;
  return array;
}

bool is_strided(const Array& array) {
  const std::vector<std::int64_t> packed = packed_strides(array);
  for (size_t axis = 0; axis < array.strides_bytes.size(); ++axis) {
    if (array.shape[axis] > 1 && array.strides_bytes[axis] != packed[axis]) {
      return std::ranges::count(array.shape, 0) == 0;
    }
  }
  return false;
}

}  // namespace

TensorArgument::TensorArgument(nb::handle object, std::string_view role, bool is_output,
                               std::optional<Stream> stream, bool takes_channels_last)
    : operand_(stream, is_output) {
  Array array = nb::isinstance<TensorHandle>(object)
                    ? array_of(nb::cast<const TensorHandle&>(object))
                    : borrow_array(object, role, operand_);
  is_channels_last_ = takes_channels_last && array.shape.size() == 4 && is_strided(array);
  if (is_channels_last_) {
    rotate_axes(array, 1);
  }
  if (is_strided(array)) {
    fail(ErrorKind::invalid_argument, role, " must be contiguous",
         takes_channels_last ? " or channels-last" : "");
  }
  if (is_output && array.read_only) {
    fail(ErrorKind::invalid_argument, role, " is read-only");
  }
  view_ = {array.data, array.shape, array.dtype};
  device_ = array.device;
  memory_ = array.memory ? array.memory : std::make_shared<Memory>(array.owner);
  if (device_.is_cuda()) {
    operand_.add(memory_);
    operand_.add_untracked(memory_);
  }
}

void bind_tensors(nb::module_& module) {
  nb::class_<TensorHandle>(module, "Tensor")
      .def_prop_ro("shape", [](const TensorHandle& handle) { return array_of(handle).shape; })
      .def_prop_ro("dtype",
                   [](const TensorHandle& handle) { return to_string(handle.tensor.dtype()); })
      .def_prop_ro("gpu", [](const TensorHandle& handle) { return handle.tensor.device().index(); })
      .def_prop_ro("engine",
                   [](const TensorHandle& handle) { return to_string(handle.tensor.engine()); })
      .def("share",
           [](const TensorHandle& handle) {
             handle.memory->share();
             return array_of(handle);
           })
      .def("upload",
           [](const TensorHandle& handle, Context& context, std::uintptr_t stream) {
             const GilRelease released;
             TensorView view = handle.tensor.view();
             const ImageView bytes = as_bytes(view, "the tensor");
             const Image rows =
                 view.bytes() == 0
                     ? Image({bytes, Mode::gray, 8, context.device(), handle.tensor.engine(), {}},
                             nullptr)
                     : context.upload(bytes, {.stream = stream_from_handle(stream)})[0];
             view.data = rows.data();
             const Tensor copy(view, rows);
             return TensorHandle{copy, Memory::of_completed(copy), handle.is_channels_last};
           })
      .def("copy", [](const TensorHandle& handle, OptionalName device, std::uintptr_t stream) {
        handle.memory->stream_wait(stream_from_handle(stream), false);
        const GilRelease released;
        const Tensor copy = handle.tensor.copy(device_named(device), stream_from_handle(stream));
        return TensorHandle{copy, Memory::of_completed(copy), handle.is_channels_last};
      });

  nb::class_<TensorArgument>(module, "TensorArgument")
      .def_prop_ro("device",
                   [](const TensorArgument& tensor) { return to_string(tensor.device()); });
}

}  // namespace pixrush::python
