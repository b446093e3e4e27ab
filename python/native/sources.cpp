#include "python/native/sources.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>

#include "core/base.hpp"
#include "core/fail.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {
namespace {

// Encodes a path as os.fsencode does, without the call into Python.
std::string encode_path(nb::handle item) {
  nb::object path = steal_or_throw(PyOS_FSPath(item.ptr()));
  if (nb::isinstance<nb::str>(path)) {
    path = steal_or_throw(PyUnicode_EncodeFSDefault(path.ptr()));
  }
  const auto bytes = nb::borrow<nb::bytes>(path);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace

Sources::Sources(nb::tuple items) : items_(std::move(items)) {
  sources_.reserve(items_.size());
  for (const nb::handle item : items_) {
    sources_.push_back(read(item));
  }
}

Source Sources::read_copy(nb::handle bytes) {
  return read(copies_.emplace_back(nb::borrow(bytes)));
}

Source Sources::read(nb::handle item) {
  if (PyBytes_CheckExact(item.ptr()) || nb::isinstance<nb::bytes>(item)) {
    char* data = nullptr;
    Py_ssize_t size = 0;
    PyBytes_AsStringAndSize(item.ptr(), &data, &size);
    return Source::pageable_memory({reinterpret_cast<const u8*>(data), static_cast<size_t>(size)});
  }
  if (nb::isinstance<nb::str>(item) || nb::hasattr(item.type(), "__fspath__")) {
    return Source::file(encode_path(item));
  }
  if (const std::shared_ptr<Py_buffer> buffer = borrow_buffer(item)) {
    return read_buffer(item, buffer);
  }
  if (nb::hasattr(item, "__dlpack__")) {  // torchvision's read_file gives such tensors.
    const int device_type = nb::cast<int>(nb::int_(item.attr("__dlpack_device__")()[0]));
    if (device_type != nb::device::cpu::value && device_type != nb::device::cuda_host::value) {
      throw_type_error("is on a GPU, and a file's bytes must be on the host");
    }
    const nb::object array = nb::module_::import_("numpy").attr("from_dlpack")(item);
    if (const std::shared_ptr<Py_buffer> buffer = borrow_buffer(array)) {
      return read_buffer(array, buffer);
    }
  }
  if (nb::hasattr(item, "read")) {
    if (nb::hasattr(item, "encoding")) {
      throw_type_error("is open for text; open it with 'rb'");
    }
    if (const nb::object content = item.attr("read")(); nb::isinstance<nb::bytes>(content)) {
      const nb::object name = nb::getattr(item, "name", nb::none());
      return Source::memory(read_copy(content).bytes(),
                            nb::isinstance<nb::str>(name) ? read(name).name() : "");
    }
  }
  throw_type_error(
      concat("is ", type_name_of(item), ", and not a path, bytes, a buffer or an open file"));
}

Source Sources::read_buffer(nb::handle item, const std::shared_ptr<Py_buffer>& buffer) {
  const std::span shape(buffer->shape, buffer->shape == nullptr ? 0 : buffer->ndim);
  if (std::ranges::count_if(shape, [](Py_ssize_t size) { return size > 1; }) > 1) {
    throw_type_error("has several axes, and a file's bytes have one; pixels go to upload()");
  }
  if (PyBuffer_IsContiguous(buffer.get(), 'C') == 0) {
    return read_copy(nb::bytes(nb::module_::import_("builtins").attr("bytes")(item)));
  }
  buffers_.push_back(buffer);
  return Source::memory({static_cast<const u8*>(buffer->buf), static_cast<size_t>(buffer->len)});
}

void Sources::throw_type_error(std::string_view reason) const {
  throw nb::type_error(concat("source ", sources_.size(), " ", reason).c_str());
}

}  // namespace pixrush::python
