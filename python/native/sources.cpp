#include "python/native/sources.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>

#include "core/base.hpp"
#include "core/fail.hpp"
#include "core/source_origin.hpp"
#include "gpu/driver/stream.hpp"
#include "python/native/array.hpp"
#include "python/native/arrow.hpp"
#include "python/native/package.hpp"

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

Sources::Sources(nb::tuple items, const Use& use) : items_(std::move(items)), use_(use) {
  sources_.reserve(items_.size());
  for (const nb::handle item : items_) {
    sources_.push_back(read(item));
  }
  wait_for_pixels();
}

// A load runs on streams of its own, and at any later time.
void Sources::wait_for_pixels() const {
  std::optional<gpu::DeviceScope> scope;
  for (const ImageArgument& image : pixels_) {
    if (image.device().is_cuda()) {
      check_device(*use_.context, image.device(), "pixels");
      image.operand().stream_wait(*use_.context, nullptr);
      if (!scope) {
        scope.emplace(image.device().index());
      }
    }
  }
  if (scope) {
    gpu::Event done;
    done.record(nullptr);
    const GilRelease released;
    done.wait();
  }
}

std::optional<Source> Sources::read_pixels(nb::handle item) {
  if (use_.role == Role::file) {
    return std::nullopt;
  }
  const nb::object pixels = Package::converters["pixels"](item, use_.role == Role::mask);
  if (pixels.is_none()) {
    return std::nullopt;
  }
  if (nb::isinstance<nb::str>(pixels)) {  // This says why Pillow could not decode its file.
    return detail::SourceOrigin::make(
        Error(ErrorKind::malformed, nb::borrow<nb::str>(pixels).c_str()), "");
  }
  const ImageArgument& image = pixels_.emplace_back(pixels, false, ImageArgument::Description{});
  if (!image.is_single()) {
    throw_type_error("has several images");
  }
  return Source::pixels(image.list().at(0));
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
  if (nb::isinstance<ArrowBytes>(item)) {
    return Source::pageable_memory(nb::cast<const ArrowBytes&>(item).bytes);
  }
  if (std::optional<Source> pixels = read_pixels(item)) {
    return std::move(*pixels);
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
      concat("is ", type_name_of(item), ", and not a path, bytes, a buffer",
             use_.role == Role::file ? " or an open file" : ", an open file or pixels"));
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
  throw nb::type_error(concat(use_.role == Role::mask ? "mask " : "source ",
                              use_.first_index + sources_.size(), " ", reason)
                           .c_str());
}

}  // namespace pixrush::python
