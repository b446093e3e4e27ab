// Import and export through DLPack, in its versioned form and its older, unversioned form.
#pragma once

#include "python/native/array.hpp"

namespace pixrush::python {

Array import_dlpack(nb::handle object, Operand& operand);

// Returns the capsule for `__dlpack__`. The consumer keeps the array's owner alive.
nb::object export_dlpack(Array array, bool versioned, bool copied);

// Returns a NumPy view of an array on the host.
NumpyArray to_numpy(const Array& array);

}  // namespace pixrush::python
