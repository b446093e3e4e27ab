// Arrow's columns as sources, through its C data interface.
#pragma once

#include "core/bytes.hpp"
#include "python/native/gil.hpp"

namespace pixrush::python {

// One value of a binary column, which keeps its part of the column alive.
struct ArrowBytes {
  Bytes bytes;
  std::shared_ptr<const void> owner;
};

void bind_arrow(nb::module_& module);

}  // namespace pixrush::python
