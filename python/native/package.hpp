// What the native module uses of the Python package, which registers it as it is imported.
#pragma once

#include "python/native/typing.hpp"

namespace pixrush::python {

// These objects live until the process ends.
struct Package {
  // A dict of the functions in _arguments.py that check and convert what users write.
  static inline nb::handle converters;
  static inline nb::handle image;
  static inline nb::handle batch;
  static inline nb::handle tensor;
  static inline nb::handle workspace;
  static inline nb::handle info;
  static inline nb::handle level;
  static inline nb::handle file;
};

// Returns a name whose lookup is fast. The string is never freed.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

// Returns the native part of an Image, a Tensor or a Workspace.
inline nb::object native_of(nb::handle object) {
  static const nb::handle name = interned("_native");
  return nb::getattr(object, name);
}

}  // namespace pixrush::python
