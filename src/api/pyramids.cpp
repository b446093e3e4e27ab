#include "api/context_state.hpp"
#include "ops/blend/blender.hpp"
#include "ops/pyramid/operators.hpp"
#include "ops/pyramid/step.hpp"
#include "pipeline/operation.hpp"

namespace pixrush {
namespace ops::pyramid {
namespace {

Image::Facts level_facts(const Image& image, size_t index, int level, Task task) {
  Image::Facts facts = pipeline::retyped(
      image, task == Task::laplacian ? signed_type(image.dtype()) : image.dtype());
  const Size size = reduced_size(image, index, level);
  facts.view = {nullptr, size.width, size.height, image.channels(), facts.view.dtype};
  return facts;
}

Pyramid build(const pipeline::Services& services, const ImageList& images, Task task,
              const PyramidOptions& options, const RunOptions& run) {
  const int levels = count_levels(images, options.levels);
  pipeline::Operation operation(services, run);
  operation.read(images);
  for (int level = 0; level < levels; ++level) {
    for (size_t i = 0; i < images.size(); ++i) {
      operation.write(images.ok(i) ? std::optional(level_facts(images.at(i), i, level, task))
                                   : std::nullopt);
    }
  }
  std::vector<std::optional<Image>> made = operation.run(Pyramids(task, images.size())).images;
  Pyramid pyramid;
  for (int level = 0; level < levels; ++level) {
    const auto first = std::make_move_iterator(made.begin()) + level * images.size();
    pyramid.emplace_back(std::vector(first, first + images.size()), images.errors());
  }
  return pyramid;
}

}  // namespace
}  // namespace ops::pyramid

Batch Context::pyr_down(const ImageList& images, const RunOptions& run) {
  using namespace ops::pyramid;
  return pipeline::map_images(
      state().services, images, run,
      [](const Image& image, size_t index) { return level_facts(image, index, 1, Task::down); },
      Pyramids(Task::down, images.size()));
}

Batch Context::pyr_up(const ImageList& images, const PyrUpOptions& options, const RunOptions& run) {
  using namespace ops::pyramid;
  const std::vector<Size>& sizes = options.size;
  if (!sizes.empty()) {
    pipeline::check_one_or_each("sizes", sizes.size(), images.size());
  }
  return pipeline::map_images(
      state().services, images, run,
      [&](const Image& image, size_t index) {
        const Size size = enlarged_size(
            image, index,
            sizes.empty() ? std::nullopt : std::optional(pipeline::own_entry(sizes, index)));
        return pipeline::resized(image, size.width, size.height);
      },
      Pyramids(Task::up, images.size()));
}

Pyramid Context::gaussian_pyramid(const ImageList& images, const PyramidOptions& options,
                                  const RunOptions& run) {
  return ops::pyramid::build(state().services, images, ops::pyramid::Task::gaussian, options, run);
}

Pyramid Context::laplacian_pyramid(const ImageList& images, const PyramidOptions& options,
                                   const RunOptions& run) {
  return ops::pyramid::build(state().services, images, ops::pyramid::Task::laplacian, options, run);
}

Batch Context::collapse(const std::vector<ImageList>& levels, const CollapseOptions& options,
                        const RunOptions& run) {
  using namespace ops::pyramid;
  check_level_counts(levels);
  pipeline::Operation operation(state().services, run);
  for (size_t level = 0; level < levels.size(); ++level) {
    operation.read(levels[level], "level " + std::to_string(level) + " of image");
  }
  const ImageList& first = levels[0];
  for (size_t i = 0; i < first.size(); ++i) {
    operation.write(first.ok(i) ? std::optional(pipeline::retyped(
                                      first.at(i), collapsed_type(levels, i, options.dtype)))
                                : std::nullopt);
  }
  return {operation.run(Pyramids(Task::collapse, first.size())).images, first.errors()};
}

Image Context::blend(const ImageList& images, const BlendOptions& options, const RunOptions& run) {
  const ops::blend::Blender blender(images, options);
  pipeline::Operation operation(state().services, run);
  operation.read(images);
  operation.read(options.masks, "mask");
  operation.write(blender.result());
  return Batch(operation.run(blender).images, {})[0];
}

}  // namespace pixrush
