// An array of any library, as the buffer protocol, DLPack or the CUDA array interface describes it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pixrush/image.hpp"
#include "python/native/memory.hpp"

namespace pixrush::python {

struct Array {
  void* data = nullptr;
  DType dtype = DType::uint8;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides_bytes;  // Empty if the array is C-contiguous.
  Device device = Device::cpu();
  bool pinned = false;  // Whether its producer says that it is in pinned memory.
  bool read_only = false;
  KeepAlive owner;
  std::shared_ptr<Memory> memory;  // Set if the array is a result of pixrush.
};

std::vector<std::int64_t> packed_strides(const Array& array);

// Describes an array without copying it, and tells the operand which stream is producing it. Raises
// TypeError if the object is not an array of a supported type.
Array borrow_array(nb::handle object, std::string_view role, Operand& operand);

// Returns an object's memory through the buffer protocol, or null if the object does not offer it.
std::shared_ptr<Py_buffer> borrow_buffer(nb::handle object);

[[noreturn]] void throw_bad_dtype(const std::string& dtype_name);
std::string type_name_of(nb::handle object);

}  // namespace pixrush::python
