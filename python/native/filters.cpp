#include "python/native/run.hpp"

namespace pixrush::python {

void bind_filters(nb::module_& /*module*/) {}

}  // namespace pixrush::python
