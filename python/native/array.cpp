#include "python/native/array.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "core/fail.hpp"
#include "gpu/driver/devices.hpp"
#include "gpu/driver/stream.hpp"
#include "python/native/dlpack.hpp"

namespace pixrush::python {
namespace {

// `names` are in the order of DType, as the struct module or NumPy writes them.
DType dtype_from_format(std::string_view text, const std::array<std::string_view, 8>& names,
                        nb::handle object) {
  const std::string_view native_orders =
      std::endian::native == std::endian::little ? "@=|<" : "@=|>!";
  const std::string_view name =
      text.substr(std::min(text.find_first_not_of(native_orders), text.size()));
  const auto* found = std::ranges::find(names, name == "q" ? "l" : name);  // Both are int64.
  if (found == names.end()) {
    throw_bad_dtype(nb::hasattr(object, "dtype") ? nb::str(nb::getattr(object, "dtype")).c_str()
                                                 : concat("'", text, "'"));
  }
  return static_cast<DType>(found - names.begin());
}

Array array_of_buffer(nb::handle object, const std::shared_ptr<Py_buffer>& buffer) {
  Array array;
  array.data = buffer->buf;
  array.dtype = dtype_from_format(buffer->format != nullptr ? buffer->format : "B",
                                  {"B", "H", "h", "e", "f", "i", "l", "d"}, object);
  array.shape.assign(buffer->shape, buffer->shape + buffer->ndim);
  if (buffer->strides != nullptr) {
    array.strides_bytes.assign(buffer->strides, buffer->strides + buffer->ndim);
  }
  array.read_only = buffer->readonly != 0;
  array.owner = buffer;
  return array;
}

Array array_of_cuda_interface(nb::handle object, const nb::dict& interface, Operand& operand) {
  const auto optional = [&](const char* key) { return interface.get(key, nb::none()); };
  if (!optional("mask").is_none()) {
    throw nb::type_error("pixrush takes no masked arrays");
  }
  const auto [address, read_only] = nb::cast<std::pair<std::uintptr_t, bool>>(interface["data"]);
  Array array;
  array.data = std::bit_cast<void*>(address);
  array.dtype = dtype_from_format(nb::cast<std::string>(interface["typestr"]),
                                  {"u1", "u2", "i2", "f2", "f4", "i4", "i8", "f8"}, object);
  array.shape = nb::cast<std::vector<std::int64_t>>(interface["shape"]);
  if (!optional("strides").is_none()) {
    array.strides_bytes = nb::cast<std::vector<std::int64_t>>(interface["strides"]);
  }
  array.read_only = read_only;
  array.owner = keep(nb::borrow(object));

  // The interface does not say which GPU.
  const int current = gpu::require_gpu(Device::cuda());
  const gpu::Location location = gpu::driver::locate(array.data);
  array.device = Device::cuda(location.kind == gpu::MemoryKind::device ? location.device : current);
  if (const auto producer = nb::cast<std::optional<std::uintptr_t>>(optional("stream"))) {
    operand.add_producer(array.device.index(), stream_from_handle(*producer));
  }
  return array;
}

}  // namespace

std::vector<std::int64_t> packed_strides(const Array& array) {
  std::vector<std::int64_t> strides(array.shape.size());
  auto stride = static_cast<std::int64_t>(size_of(array.dtype));
  for (size_t axis = array.shape.size(); axis-- > 0; stride *= array.shape[axis]) {
    strides[axis] = stride;
  }
  return strides;
}

std::string type_name_of(nb::handle object) { return nb::inst_name(object).c_str(); }

void throw_bad_dtype(const std::string& dtype_name) {
  throw nb::type_error(concat("the array is of ", dtype_name,
                              ", and an image is of uint8, uint16, int16, float16 or float32")
                           .c_str());
}

std::shared_ptr<Py_buffer> borrow_buffer(nb::handle object) {
  auto buffer = std::make_unique<Py_buffer>();
  if (PyObject_CheckBuffer(object.ptr()) == 0) {
    return nullptr;
  }
  if (PyObject_GetBuffer(object.ptr(), buffer.get(), PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();  // GPU arrays implement the protocol too, but fail.
    return nullptr;
  }
  return std::static_pointer_cast<Py_buffer>(keep(buffer.release(), [](Py_buffer* kept) {
    PyBuffer_Release(std::unique_ptr<Py_buffer>(kept).get());
  }));
}

Array borrow_array(nb::handle object, std::string_view role, Operand& operand) {
  if (std::optional<Array> array = import_by_exchange(object, operand)) {
    return std::move(*array);
  }
  if (const std::shared_ptr<Py_buffer> buffer = borrow_buffer(object)) {
    return array_of_buffer(object, buffer);
  }
  if (nb::hasattr(object, "__dlpack__")) {
    return import_dlpack(object, operand);
  }
  if (const nb::object interface = nb::getattr(object, "__cuda_array_interface__", nb::none());
      !interface.is_none()) {
    return array_of_cuda_interface(object, nb::cast<nb::dict>(interface), operand);
  }
  if (nb::hasattr(object, "__array_interface__")) {  // Pillow's images have this.
    // In Pillow's other modes the samples are palette indices, or would be mistaken for RGB.
    constexpr std::array<std::string_view, 6> kPlainModes = {"L", "LA", "RGB", "RGBA", "I;16", "F"};
    const std::string mode = nb::str(nb::getattr(object, "mode", nb::str("L"))).c_str();
    if (std::ranges::find(kPlainModes, mode) == kPlainModes.end()) {
      throw nb::type_error(
          concat("the image is in Pillow's mode ", mode, "; convert() it first").c_str());
    }
    const nb::object array = nb::module_::import_("numpy").attr("asarray")(object);
    if (const std::shared_ptr<Py_buffer> buffer = borrow_buffer(array)) {
      return array_of_buffer(array, buffer);
    }
  }
  throw nb::type_error(
      concat(role, " must be an array or a result of pixrush's, and not ", type_name_of(object))
          .c_str());
}

}  // namespace pixrush::python
