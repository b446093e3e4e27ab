#include "python/native/run.hpp"

namespace pixrush::python {

void bind_pyramids(nb::module_& /*module*/) {}

}  // namespace pixrush::python
