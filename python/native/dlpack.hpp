// DLPack both ways, in its versioned form and the one before it.
#pragma once

#include <bit>
#include <cstdint>

#include "python/native/array.hpp"

namespace pixrush::python {

Array import_dlpack(nb::handle object, Operand& operand);

// The capsule that `__dlpack__` returns. The consumer keeps the array's keeper.
nb::object export_dlpack(Array array, bool versioned, bool copied);

// Of an array on the host, with the same memory.
nb::object to_numpy(const Array& array);

}  // namespace pixrush::python
