#include "python/native/run.hpp"

namespace pixrush::python {

void bind_resizing(nb::module_& module) {
  module.def("resize", [](Run& run, const Images& images, int width, int height,
                          std::string_view fit, std::string_view filter, bool enlarge,
                          std::vector<double> fill, std::string_view order) {
    const ResizeOptions options{
        width,   height,          fit_named(fit),    resampling_named(filter),
        enlarge, std::move(fill), order_named(order)};
    return run.give(run([&](Context& context, const RunOptions& how) {
      return context.resize(images.list(), options, how);
    }));
  });
}

}  // namespace pixrush::python
