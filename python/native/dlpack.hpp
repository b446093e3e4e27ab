// Import and export through DLPack, in its versioned form and its older, unversioned form.
#pragma once

#include "python/native/array.hpp"

namespace pixrush::python {

// Returns whether the object's own type has DLPack's C exchange interface.
bool has_exchange_api(nb::handle object);
// Reads an array on a GPU through that interface, which runs no Python code. Returns nothing for
// any other object.
std::optional<Array> import_by_exchange(nb::handle object, Operand& operand);
Array import_dlpack(nb::handle object, Operand& operand);

// Returns the capsule for `__dlpack__`. The consumer keeps the array's owner alive.
nb::object export_dlpack(Array array, bool versioned, bool copied);

// Returns a NumPy view of an array on the host.
NumpyArray to_numpy(const Array& array);

}  // namespace pixrush::python
