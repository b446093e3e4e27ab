#include "python/native/run.hpp"

namespace pixrush::python {

void bind_resizing(nb::module_& /*module*/) {}

}  // namespace pixrush::python
