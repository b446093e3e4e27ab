// The bindings of load and submit_load.
#include <nanobind/stl/unique_ptr.h>

#include "python/native/calls.hpp"
#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

void make_load_options(LoadOptions* self, const Keywords& keywords, size_t num_images,
                       std::uintptr_t stream) {
  std::construct_at(self, read_options<LoadOptions>(keywords, num_images))->stream =
      stream_from_handle(stream);
}

}  // namespace

void bind_loading(nb::module_& module) {
  nb::class_<LoadOptions>(module, "LoadOptions").def("__init__", make_load_options);
  module.def("load", load, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("load_one", load_one);
  module.def(
      "submit_load",
      [](Context& context, const AnyList& items, const LoadOptions& options,
         const TensorArgument* out) {
        return std::make_unique<PendingCall>(context, items, options, out);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::keep_alive<0, 1>());
}

}  // namespace pixrush::python
