#include "python/native/tensors.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "pixrush/context.hpp"
#include "python/native/dlpack.hpp"
#include "python/native/names.hpp"
#include "runtime/tensors.hpp"

namespace pixrush::python {
namespace {

Array array_of(const HeldTensor& held) {
  Array array;
  array.data = held.tensor.data();
  array.dtype = held.tensor.dtype();
  array.shape = held.tensor.shape();
  array.strides_bytes = packed_strides(array);
  array.device = held.tensor.device();
  array.keeper = held.memory;
  array.memory = held.memory;
  return array;
}

bool has_gaps(const Array& array) {
  const std::vector<std::int64_t> packed = packed_strides(array);
  for (size_t axis = 0; axis < array.strides_bytes.size(); ++axis) {
    if (array.shape[axis] > 1 && array.strides_bytes[axis] != packed[axis]) {
      return std::ranges::count(array.shape, 0) == 0;
    }
  }
  return false;
}

}  // namespace

Numbers::Numbers(nb::handle object, std::string_view role, bool is_output,
                 std::optional<Stream> stream)
    : operand_(stream, is_output) {
  const Array array = nb::isinstance<HeldTensor>(object)
                          ? array_of(nb::cast<const HeldTensor&>(object))
                          : borrow_array(object, role, operand_);
  if (has_gaps(array)) {
    fail(ErrorKind::invalid_argument, role, " must be contiguous");
  }
  if (is_output && array.read_only) {
    fail(ErrorKind::invalid_argument, role, " is read-only");
  }
  view_ = {array.data, array.shape, array.dtype};
  device_ = array.device;
  memory_ = array.memory ? array.memory : std::make_shared<Memory>(array.keeper);
  if (device_.is_cuda()) {
    operand_.add(memory_);
    operand_.add_unfollowed(memory_);
  }
}

void bind_tensors(nb::module_& module) {
  nb::class_<HeldTensor>(module, "Tensor")
      .def_prop_ro("shape", [](const HeldTensor& held) { return held.tensor.shape(); })
      .def_prop_ro("dtype", [](const HeldTensor& held) { return to_string(held.tensor.dtype()); })
      .def_prop_ro("gpu", [](const HeldTensor& held) { return held.tensor.device().index(); })
      .def_prop_ro("engine", [](const HeldTensor& held) { return to_string(held.tensor.engine()); })
      .def("share",
           [](const HeldTensor& held) {
             held.memory->share();
             return array_of(held);
           })
      .def("upload",
           [](const HeldTensor& held, Context& context, std::uintptr_t stream) {
             const Unlocked unlocked;
             TensorView view = held.tensor.view();
             const ImageView bytes = as_bytes(view, "the tensor");
             const Image rows =
                 view.bytes() == 0
                     ? Image({bytes, Mode::gray, 8, context.device(), held.tensor.engine(), {}},
                             nullptr)
                     : context.upload(bytes, {.stream = stream_numbered(stream)})[0];
             view.data = rows.data();
             const Tensor copy(view, rows);
             return HeldTensor{copy, Memory::of_complete(copy)};
           })
      .def("copy", [](const HeldTensor& held, Name device, std::uintptr_t stream) {
        held.memory->precede(stream_numbered(stream), false);
        const Unlocked unlocked;
        const Tensor copy = held.tensor.copy(device_named(device), stream_numbered(stream));
        return HeldTensor{copy, Memory::of_complete(copy)};
      });

  nb::class_<Numbers>(module, "Numbers")
      .def(
          "__init__",
          [](Numbers* self, nb::handle object, std::string_view role, bool is_output,
             std::optional<std::uintptr_t> stream) {
            std::construct_at(self, object, role, is_output, stream_numbered(stream));
          },
          nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none())
      .def_prop_ro(
          "library_stream",
          [](const Numbers& numbers) { return number_of(numbers.operand().library_stream()); })
      .def_prop_ro("device", [](const Numbers& numbers) { return to_string(numbers.device()); });
}

}  // namespace pixrush::python
