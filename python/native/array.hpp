// Anyone's array, as the buffer protocol, DLPack and the CUDA array interface describe it.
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
  std::vector<std::int64_t> strides_bytes;  // Empty for C's order without gaps.
  Device device = Device::cpu();
  bool pinned = false;  // If its producer says so.
  bool read_only = false;
  Keeper keeper;
  std::shared_ptr<Memory> memory;  // If it is a result of ours.
};

std::vector<std::int64_t> packed_strides(const Array& array);

// Without a copy. The operand learns which stream is producing the array. Raises
// TypeError for what is no array of a type that we have.
Array borrow_array(nb::handle object, std::string_view role, Operand& operand);

// An object's memory by the buffer protocol, or null if it will not give it so.
std::shared_ptr<Py_buffer> borrow_buffer(nb::handle object);

[[noreturn]] void refuse_dtype(const std::string& described);
std::string type_name_of(nb::handle object);

}  // namespace pixrush::python
