#include "python/native/run.hpp"

namespace pixrush::python {

void bind_features(nb::module_& /*module*/) {}

}  // namespace pixrush::python
