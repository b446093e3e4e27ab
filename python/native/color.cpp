#include "python/native/run.hpp"

namespace pixrush::python {

void bind_color(nb::module_& module) {
  module.def("convert_color", [](Run& run, const Images& images, std::string_view to) {
    const Mode mode = mode_of_pixels(to);
    return run.give(run([&](Context& context, const RunOptions& options) {
      return context.convert_color(images.list(), mode, options);
    }));
  });
}

}  // namespace pixrush::python
