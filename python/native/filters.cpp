#include <nanobind/stl/tuple.h>

#include "python/native/run.hpp"

namespace pixrush::python::filters {
namespace {

// The border, its value, the dtype, the scale, the offset and the precision.
using Options = std::tuple<std::string_view, float, Name, float, float, std::string_view>;

FilterOptions options_of(const Options& options) {
  using enum Border;
  const auto& [border, border_value, dtype, scale, offset, precision] = options;
  return {choose("border", border, {reflect101, replicate, reflect, wrap, constant}),
          border_value,
          dtype_of_pixels(dtype),
          scale,
          offset,
          choose("precision", precision, {Precision::accurate, Precision::fast})};
}

// Python gives each kernel as a tuple of its fields.
template <class AnyKernel, class... Fields>
void bind(nb::module_& module, const char* name,
          Batch (Context::*call)(const ImageList&, const std::vector<AnyKernel>&,
                                 const FilterOptions&, const RunOptions&)) {
  module.def(name, [call](Run& run, const Images& images,
                          const std::vector<std::tuple<Fields...>>& tuples, const Options& given) {
    const FilterOptions options = options_of(given);
    std::vector<AnyKernel> kernels;
    kernels.reserve(tuples.size());
    for (const auto& fields : tuples) {
      kernels.push_back(std::apply([](const auto&... each) { return AnyKernel{each...}; }, fields));
    }
    return run.give(run([&](Context& context, const RunOptions& how) {
      return (context.*call)(images.list(), kernels, options, how);
    }));
  });
}

}  // namespace
}  // namespace pixrush::python::filters

namespace pixrush::python {

void bind_filters(nb::module_& module) {
  using Weights = std::vector<float>;
  filters::bind<Kernel, int, int, Weights>(module, "filter2d", &Context::filter2d);
  filters::bind<SeparableKernel, Weights, Weights>(module, "separable", &Context::separable);
  filters::bind<Gaussian, double, int, double, int>(module, "gaussian_blur",
                                                    &Context::gaussian_blur);
  module.def("compare",
             [](Run& run, const Images& images, const Images& targets, std::string_view name) {
               const Metric metric =
                   choose("metric", name, {Metric::absolute, Metric::squared, Metric::largest});
               return run.give(run([&](Context& context, const RunOptions& how) {
                 return context.compare(images.list(), targets.list(), {metric}, how);
               }));
             });
}

}  // namespace pixrush::python
