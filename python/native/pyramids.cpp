#include "python/native/run.hpp"

namespace pixrush::python {
namespace pyramids {
namespace {

using Pair = std::array<int, 2>;

nb::list build(Run& run, const Images& images, std::optional<int> levels, bool is_laplacian) {
  const Pyramid pyramid = run([&](Context& context, const RunOptions& options) {
    return is_laplacian ? context.laplacian_pyramid(images.list(), {levels}, options)
                        : context.gaussian_pyramid(images.list(), {levels}, options);
  });
  nb::list batches;
  for (const Batch& level : pyramid) {
    batches.append(run.give(level));
  }
  return batches;
}

nb::tuple collapse(Run& run, const std::vector<const Images*>& levels, Name dtype) {
  std::vector<ImageList> lists;
  lists.reserve(levels.size());
  for (const Images* level : levels) {
    lists.push_back(level->list());
  }
  const CollapseOptions settings{dtype_of_pixels(dtype)};
  return run.give(run([&](Context& context, const RunOptions& options) {
    return context.collapse(lists, settings, options);
  }));
}

HeldImage blend(Run& run, const Images& images, const Images& masks,
                const std::vector<Pair>& offsets, std::optional<Pair> canvas, int bands,
                int coverage) {
  const BlendOptions settings{
      .masks = masks.list(),
      .offsets = from_fields<Position>(offsets),
      .canvas = canvas ? std::optional(Size{(*canvas)[0], (*canvas)[1]}) : std::nullopt,
      .bands = bands,
      .coverage = static_cast<Coverage>(coverage)};
  return run.give(run([&](Context& context, const RunOptions& options) {
    return context.blend(images.list(), settings, options);
  }));
}

}  // namespace
}  // namespace pyramids

void bind_pyramids(nb::module_& module) {
  module.def("pyr_down", [](Run& run, const Images& images) {
    return run.give(run([&](Context& context, const RunOptions& options) {
      return context.pyr_down(images.list(), options);
    }));
  });
  module.def("pyr_up", [](Run& run, const Images& images, const std::vector<pyramids::Pair>& size) {
    return run.give(run([&](Context& context, const RunOptions& options) {
      return context.pyr_up(images.list(), {from_fields<Size>(size)}, options);
    }));
  });
  module.def("pyramid", pyramids::build);
  module.def("collapse", pyramids::collapse);
  module.def("blend", pyramids::blend);
}

}  // namespace pixrush::python
