// The bindings of the operators. Each takes a started call and its arguments. Those that make one
// image of each input take the call's owner, images and mode instead, and start it themselves.
#include "ops/resize/operators.hpp"
#include "ops/adjust/adjuster.hpp"
#include "python/native/operator_call.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

using Call = OperatorCall;

// Binds a function of (call, owner, images, mode, ...), whose further parameters are `Rest`.
template <class... Rest, class Function>
void bind_per_image(nb::module_& module, const char* name, Function function) {
  module.def(name, function, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
             (static_cast<void>(sizeof(Rest)), nb::arg())...);
}

// Python gives each kernel as a tuple of its members.
template <class AnyKernel, class... Members>
void bind_filter(nb::module_& module, const char* name,
                 Batch (Context::*method)(const ImageList&, const std::vector<AnyKernel>&,
                                          const FilterOptions&, const RunOptions&)) {
  using Tuples = std::vector<std::tuple<Members...>>;
  bind_per_image<Tuples, Keywords>(
      module, name,
      [method](Call& call, nb::handle owner, nb::handle images, nb::handle mode,
               const Tuples& tuples, const Keywords& keywords) {
        std::vector<AnyKernel> kernels;
        kernels.reserve(tuples.size());
        for (const auto& members : tuples) {
          kernels.push_back(std::make_from_tuple<AnyKernel>(members));
        }
        call.start_per_image(owner, images, mode, kernels.size() == 1);
        return call.invoke(method, call.run().images(), kernels,
                           read_options<FilterOptions>(keywords));
      });
}

void bind_filters(nb::module_& module) {
  using Weights = std::vector<float>;
  bind_filter<Kernel, int, int, Weights>(module, "filter2d", &Context::filter2d);
  bind_filter<SeparableKernel, Weights, Weights>(module, "separable", &Context::separable);
  bind_filter<Gaussian, double, int, double, int>(module, "gaussian_blur", &Context::gaussian_blur);
  module.def("compare", [](Call& call, const ImageArgument& images, const ImageArgument& targets,
                           const Keywords& keywords) {
    return call.invoke(&Context::compare, images.list(), targets.list(),
                       read_options<CompareOptions>(keywords));
  });
}

void bind_pyramids(nb::module_& module) {
  bind_per_image(module, "pyr_down",
                 [](Call& call, nb::handle owner, nb::handle images, nb::handle mode) {
                   call.start_per_image(owner, images, mode, true);
                   return call.invoke(&Context::pyr_down, call.run().images());
                 });
  bind_per_image<Keywords>(module, "pyr_up",
                           [](Call& call, nb::handle owner, nb::handle images, nb::handle mode,
                              const Keywords& keywords) {
                             const auto options = read_options<PyrUpOptions>(keywords);
                             call.start_per_image(owner, images, mode, options.size.size() <= 1);
                             return call.invoke(&Context::pyr_up, call.run().images(), options);
                           });
  for (const auto& [name, method] : {std::pair("gaussian_pyramid", &Context::gaussian_pyramid),
                                     std::pair("laplacian_pyramid", &Context::laplacian_pyramid)}) {
    module.def(name, [build = method](Call& call, const Keywords& keywords) {
      return call.invoke(build, call.run().images(), read_options<PyramidOptions>(keywords));
    });
  }
  module.def("collapse", [](Call& call, size_t levels, const Keywords& keywords) {
    std::vector<ImageList> lists;
    lists.reserve(levels);
    while (lists.size() < levels) {
      lists.push_back(call.run().images(lists.size()));
    }
    const auto options = read_options<CollapseOptions>(keywords);
    return call.wrap(call.run()([&](Context& context, const RunOptions& run_options) {
      return context.collapse(lists, options, run_options);
    }));
  });
  module.def("blend", [](Call& call, const ImageArgument& images, const ImageArgument& masks,
                         const Keywords& keywords) {
    auto options = read_options<BlendOptions>(keywords);
    options.masks = masks.list();
    return call.invoke(&Context::blend, images.list(), options);
  });
}

template <class... Tensors>
std::vector<TensorHandle> wrap_all(Call& call, const Tensors&... tensors) {
  return {call.wrap(tensors)...};
}

void bind_features(nb::module_& module) {
  module.def("corners", [](Call& call, const ImageArgument& images, const Keywords& keywords) {
    const auto options = read_options<CornerOptions>(keywords);
    const Corners corners = call.run()([&](Context& context, const RunOptions& run_options) {
      return context.corners(images.list(), options, run_options);
    });
    return wrap_all(call, corners.points, corners.counts);
  });
  module.def("track", [](Call& call, const ImageArgument& before, const ImageArgument& after,
                         const TensorArgument& points, const Keywords& keywords) {
    const auto options = read_options<TrackOptions>(keywords);
    const Flow flow = call.run()([&](Context& context, const RunOptions& run_options) {
      return context.track(before.list(), after.list(), points.view(), options, run_options);
    });
    return wrap_all(call, flow.points, flow.found, flow.residuals);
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
           [](Tracker& tracker, Call& call, const ImageArgument& frame) {
             const Tracks tracks =
                 call.run()([&](Context& /*context*/, const RunOptions& run_options) {
                   return tracker.update(frame.list(), run_options);
                 });
             return wrap_all(call, tracks.ids, tracks.points, tracks.living);
           })
      .def("reset", &Tracker::reset);
}

}  // namespace

void bind_operators(nb::module_& module) {
  bind_per_image<Keywords>(module, "resize",
                           [](Call& call, nb::handle owner, nb::handle images, nb::handle mode,
                              const Keywords& keywords) {
                             const auto options = call.start_per_image<ResizeOptions>(
                                 owner, images, mode, keywords, ops::resize::is_uniform);
                             return call.invoke(&Context::resize, call.run().images(), options);
                           });
  bind_per_image<Keywords>(module, "adjust",
                           [](Call& call, nb::handle owner, nb::handle images, nb::handle mode,
                              const Keywords& keywords) {
                             const auto options = call.start_per_image<AdjustOptions>(
                                 owner, images, mode, keywords, ops::adjust::is_uniform);
                             return call.invoke(&Context::adjust, call.run().images(), options);
                           });
  // A matrix has 6 coefficients, or for a perspective 8.
  using Matrices = std::vector<std::vector<double>>;
  bind_per_image<Matrices, Keywords>(
      module, "warp",
      [](Call& call, nb::handle owner, nb::handle images, nb::handle mode, const Matrices& lists,
         const Keywords& keywords) {
        std::vector<WarpMatrix> matrices(lists.size());
        for (size_t i = 0; i < lists.size(); ++i) {
          auto& [coefficients, is_perspective] = matrices[i];
          is_perspective = lists[i].size() == coefficients.size();
          std::copy_n(lists[i].begin(), std::min(lists[i].size(), coefficients.size()),
                      coefficients.begin());
        }
        call.start_per_image(owner, images, mode, matrices.size() == 1);
        return call.invoke(&Context::warp, call.run().images(), matrices,
                           read_options<WarpOptions>(keywords));
      });
  bind_per_image<std::string_view>(
      module, "convert_color",
      [](Call& call, nb::handle owner, nb::handle images, nb::handle mode, std::string_view to) {
        call.start_per_image(owner, images, mode, true);
        return call.invoke(&Context::convert_color, call.run().images(), pixel_mode_named(to));
      });
  bind_filters(module);
  bind_pyramids(module);
  bind_features(module);
}

}  // namespace pixrush::python
