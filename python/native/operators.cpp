// The bindings of the operators. Each takes a Run, its images, and its keyword arguments.
#include "python/native/options.hpp"
#include "python/native/run.hpp"

namespace pixrush::python {
namespace {

// Binds an operator that takes one list of images and one struct of options.
template <class Result, class Options>
void bind_operator(nb::module_& module, const char* name,
                   Result (Context::*method)(const ImageList&, const Options&, const RunOptions&)) {
  module.def(name, [method](Run& run, const ImageArgument& images, const Keywords& keywords) {
    return run.call(method, images.list(), read_options<Options>(keywords));
  });
}

// Python gives each kernel as a tuple of its members.
template <class AnyKernel, class... Members>
void bind_filter(nb::module_& module, const char* name,
                 Batch (Context::*method)(const ImageList&, const std::vector<AnyKernel>&,
                                          const FilterOptions&, const RunOptions&)) {
  module.def(
      name, [method](Run& run, const ImageArgument& images,
                     const std::vector<std::tuple<Members...>>& tuples, const Keywords& keywords) {
        std::vector<AnyKernel> kernels;
        kernels.reserve(tuples.size());
        for (const auto& members : tuples) {
          kernels.push_back(std::make_from_tuple<AnyKernel>(members));
        }
        return run.call(method, images.list(), kernels, read_options<FilterOptions>(keywords));
      });
}

void bind_filters(nb::module_& module) {
  using Weights = std::vector<float>;
  bind_filter<Kernel, int, int, Weights>(module, "filter2d", &Context::filter2d);
  bind_filter<SeparableKernel, Weights, Weights>(module, "separable", &Context::separable);
  bind_filter<Gaussian, double, int, double, int>(module, "gaussian_blur", &Context::gaussian_blur);
  module.def("compare", [](Run& run, const ImageArgument& images, const ImageArgument& targets,
                           const Keywords& keywords) {
    return run.call(&Context::compare, images.list(), targets.list(),
                    read_options<CompareOptions>(keywords));
  });
}

void bind_pyramids(nb::module_& module) {
  module.def("pyr_down", [](Run& run, const ImageArgument& images) {
    return run.call(&Context::pyr_down, images.list());
  });
  bind_operator(module, "pyr_up", &Context::pyr_up);
  bind_operator(module, "gaussian_pyramid", &Context::gaussian_pyramid);
  bind_operator(module, "laplacian_pyramid", &Context::laplacian_pyramid);
  module.def("collapse", [](Run& run, const std::vector<const ImageArgument*>& levels,
                            const Keywords& keywords) {
    std::vector<ImageList> lists;
    lists.reserve(levels.size());
    for (const ImageArgument* level : levels) {
      lists.push_back(level->list());
    }
    const auto options = read_options<CollapseOptions>(keywords);
    return run.wrap(run([&](Context& context, const RunOptions& run_options) {
      return context.collapse(lists, options, run_options);
    }));
  });
  module.def("blend", [](Run& run, const ImageArgument& images, const ImageArgument& masks,
                         const Keywords& keywords) {
    auto options = read_options<BlendOptions>(keywords);
    options.masks = masks.list();
    return run.call(&Context::blend, images.list(), options);
  });
}

template <class... Tensors>
std::vector<TensorHandle> wrap_all(Run& run, const Tensors&... tensors) {
  return {run.wrap(tensors)...};
}

void bind_features(nb::module_& module) {
  module.def("corners", [](Run& run, const ImageArgument& images, const Keywords& keywords) {
    const auto options = read_options<CornerOptions>(keywords);
    const Corners corners = run([&](Context& context, const RunOptions& run_options) {
      return context.corners(images.list(), options, run_options);
    });
    return wrap_all(run, corners.points, corners.counts);
  });
  module.def("track", [](Run& run, const ImageArgument& before, const ImageArgument& after,
                         const TensorArgument& points, const Keywords& keywords) {
    const auto options = read_options<TrackOptions>(keywords);
    const Flow flow = run([&](Context& context, const RunOptions& run_options) {
      return context.track(before.list(), after.list(), points.view(), options, run_options);
    });
    return wrap_all(run, flow.points, flow.found, flow.residuals);
  });

  nb::class_<Tracker>(module, "Tracker")
      .def("__init__",
           [](Tracker* self, Context& context, const Keywords& keywords) {
             auto options = read_options<TrackerOptions>(keywords);
             options.corners = read_options<CornerOptions>(keywords);
             options.flow = read_options<TrackOptions>(keywords);
             std::construct_at(self, context, options);
           })
      .def("update",
           [](Tracker& tracker, Run& run, const ImageArgument& frame) {
             const Tracks tracks = run([&](Context& /*context*/, const RunOptions& run_options) {
               return tracker.update(frame.list(), run_options);
             });
             return wrap_all(run, tracks.ids, tracks.points, tracks.living);
           })
      .def("reset", &Tracker::reset);
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_operator(module, "resize", &Context::resize);
  module.def("convert_color", [](Run& run, const ImageArgument& images, std::string_view to) {
    return run.call(&Context::convert_color, images.list(), pixel_mode_named(to));
  });
  bind_filters(module);
  bind_pyramids(module);
  bind_features(module);
}

}  // namespace pixrush::python
