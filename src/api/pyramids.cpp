#include <array>

#include "api/context_state.hpp"
#include "core/checks.hpp"
#include "ops/blend/blender.hpp"
#include "ops/pyramid/operators.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush {
namespace ops::pyramid {
namespace {

Image::Facts level_facts(const Image& image, size_t index, int level, PyramidOp op) {
  Image::Facts facts = pipeline::retyped(
      image, op == PyramidOp::laplacian ? laplacian_type(image.dtype()) : image.dtype());
  const Size size = reduced_size(image, index, level);
  facts.view = {nullptr, size.width, size.height, image.channels(), facts.view.dtype};
  return facts;
}

Pyramid build_levels(const Runtime& runtime, const ImageList& images, PyramidOp op, int levels,
                     const RunOptions& run) {
  pipeline::Operation operation(runtime, run);
  operation.read(images);
  for (int level = 0; level < levels; ++level) {
    for (size_t i = 0; i < images.size(); ++i) {
      images.ok(i) ? operation.write(level_facts(images.at(i), i, level, op))
                   : operation.write_no_image();
    }
  }
  const auto describe = [&](const ImageView& image, size_t /*index*/) {
    return build_work(image, levels, op == PyramidOp::laplacian);
  };
  std::vector<std::optional<Image>> made =
      operation.run(PyramidOperator(op, images.size()), describe).images;
  Pyramid pyramid;
  for (int level = 0; level < levels; ++level) {
    const auto first = std::make_move_iterator(made.begin()) + level * images.size();
    pyramid.emplace_back(std::vector(first, first + images.size()), images.errors());
  }
  return pyramid;
}

Pyramid build(const Runtime& runtime, const ImageList& images, PyramidOp op,
              const PyramidOptions& options, const RunOptions& run) {
  const int levels = count_levels(images, options.levels);
  return pipeline::map_stacks(runtime, {&images, 1}, levels, run,
                              [&](std::span<const ImageList> lists, const RunOptions& with) {
                                return build_levels(runtime, lists[0], op, levels, with);
                              });
}

Batch reduce_images(const Runtime& runtime, const ImageList& images, const RunOptions& run) {
  return pipeline::map_images(
      runtime, images, run,
      [](const Image& image, size_t index) {
        return level_facts(image, index, 1, PyramidOp::down);
      },
      PyramidOperator(PyramidOp::down, images.size()),
      [](const ImageView& image, size_t /*index*/) { return step_work(image, false); });
}

Batch expand_images(const Runtime& runtime, const std::vector<Size>& sizes, const ImageList& images,
                    const RunOptions& run) {
  return pipeline::map_images(
      runtime, images, run,
      [&](const Image& image, size_t index) {
        const Size size = expanded_size(
            image, index,
            sizes.empty() ? std::nullopt : std::optional(entry_for_image(sizes, index)));
        return pipeline::resized(image, size.width, size.height);
      },
      PyramidOperator(PyramidOp::up, images.size()),
      [](const ImageView& image, size_t /*index*/) { return step_work(image, true); });
}

Batch collapse_levels(const Runtime& runtime, std::span<const ImageList> levels,
                      const CollapseOptions& options, const RunOptions& run) {
  pipeline::Operation operation(runtime, run);
  for (size_t level = 0; level < levels.size(); ++level) {
    operation.read(levels[level], "level " + std::to_string(level) + " of image");
  }
  const ImageList& first = levels[0];
  for (size_t i = 0; i < first.size(); ++i) {
    first.ok(i)
        ? operation.write(pipeline::retyped(first.at(i), collapsed_type(levels, i, options.dtype)))
        : operation.write_no_image();
  }
  const auto describe = [&](const ImageView& image, size_t /*index*/) {
    return collapse_work(image, static_cast<int>(levels.size()));
  };
  return {operation.run(PyramidOperator(PyramidOp::collapse, first.size()), describe).images,
          first.errors()};
}

}  // namespace
}  // namespace ops::pyramid

std::string_view to_string(Coverage coverage) {
  return std::array{"auto", "mask", "full"}.at(static_cast<size_t>(coverage));
}

Batch Context::pyr_down(const ImageList& images, const RunOptions& run) {
  using namespace ops::pyramid;
  return pipeline::map_stacks(state().runtime, images, run,
                              std::bind_front(reduce_images, std::cref(state().runtime)));
}

Batch Context::pyr_up(const ImageList& images, const PyrUpOptions& options, const RunOptions& run) {
  using namespace ops::pyramid;
  const std::vector<Size>& sizes = options.size;
  check_none_one_or_each("sizes", sizes.size(), images.size());
  const auto expand = std::bind_front(expand_images, std::cref(state().runtime), std::cref(sizes));
  return sizes.size() > 1 ? expand(images, run)
                          : pipeline::map_stacks(state().runtime, images, run, expand);
}

Pyramid Context::gaussian_pyramid(const ImageList& images, const PyramidOptions& options,
                                  const RunOptions& run) {
  using namespace ops::pyramid;
  return build(state().runtime, images, PyramidOp::gaussian, options, run);
}

Pyramid Context::laplacian_pyramid(const ImageList& images, const PyramidOptions& options,
                                   const RunOptions& run) {
  using namespace ops::pyramid;
  return build(state().runtime, images, PyramidOp::laplacian, options, run);
}

Batch Context::collapse(const std::vector<ImageList>& levels, const CollapseOptions& options,
                        const RunOptions& run) {
  using namespace ops::pyramid;
  check_level_counts(levels);
  const auto collapse_all = [&](std::span<const ImageList> lists, const RunOptions& with) {
    return std::vector{collapse_levels(state().runtime, lists, options, with)};
  };
  return std::move(pipeline::map_stacks(state().runtime, levels, 1, run, collapse_all)[0]);
}

Image Context::blend(const ImageList& images, const BlendOptions& options, const RunOptions& run) {
  const ops::blend::Blender blender(images, options);
  pipeline::Operation operation(state().runtime, run);
  operation.read(images);
  operation.read(options.masks, "mask");
  operation.write(blender.result());
  const auto describe = [&](const ImageView& image, size_t /*index*/) {
    return ops::blend::blend_work(image, options.bands,
                                  1.0 * blender.result().view.packed_bytes() / images.size());
  };
  return Batch(operation.run(blender, describe).images, {})[0];
}

}  // namespace pixrush
