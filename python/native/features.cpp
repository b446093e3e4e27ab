#include "pixrush/tracker.hpp"
#include "python/native/run.hpp"

namespace pixrush::python {
namespace {

template <class... Tensors>
std::vector<HeldTensor> give_all(Run& run, const Tensors&... tensors) {
  return {run.give(tensors)...};
}

}  // namespace

void bind_features(nb::module_& module) {
  nb::class_<CornerOptions>(module, "CornerOptions").def(nb::init<int, double, double>());
  nb::class_<TrackOptions>(module, "TrackOptions").def(nb::init<int, int, int, double, double>());

  module.def("corners", [](Run& run, const Images& images, const CornerOptions& settings) {
    const Corners made = run([&](Context& context, const RunOptions& options) {
      return context.corners(images.list(), settings, options);
    });
    return give_all(run, made.points, made.counts);
  });
  module.def("track", [](Run& run, const Images& before, const Images& after, const Numbers& points,
                         const TrackOptions& settings) {
    const Flow made = run([&](Context& context, const RunOptions& options) {
      return context.track(before.list(), after.list(), points.view(), settings, options);
    });
    return give_all(run, made.points, made.found, made.residuals);
  });

  nb::class_<Tracker>(module, "Tracker")
      .def("__init__",
           [](Tracker* self, Context& context, const CornerOptions& corners,
              const TrackOptions& flow, double max_residual) {
             std::construct_at(self, context, TrackerOptions{corners, flow, max_residual});
           })
      .def("update",
           [](Tracker& tracker, Run& run, const Images& frame) {
             const Tracks made = run([&](Context& /*context*/, const RunOptions& options) {
               return tracker.update(frame.list(), options);
             });
             return give_all(run, made.ids, made.points, made.living);
           })
      .def("reset", &Tracker::reset);
}

}  // namespace pixrush::python
