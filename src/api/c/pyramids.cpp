#include "api/c/calls.hpp"
#include "ops/pyramid/operators.hpp"

using namespace pixrush;
using namespace pixrush::c;

namespace {

static_assert(kHaveNoPadding<pixrush_pyr_up_options, pixrush_pyramid_options,
                             pixrush_collapse_options, pixrush_blend_options>);

template <class Pair>
std::vector<Pair> pairs_of(const int32_t* numbers, size_t count, const char* name) {
  const std::span<const int32_t> all = span_of(numbers, 2 * count, name);
  std::vector<Pair> pairs;
  for (size_t i = 0; i < all.size(); i += 2) {
    pairs.push_back({all[i], all[i + 1]});
  }
  return pairs;
}

// Concatenates the levels into one batch. An entry that had failed fails on each level.
pixrush_batch flattened(const Pyramid& pyramid, const Failures& input_failures) {
  std::vector<std::optional<Image>> images;
  Failures failures;
  for (const Batch& level : pyramid) {
    for (const auto& [index, failure] : input_failures) {
      failures.emplace(images.size() + index, failure);
    }
    for (size_t i = 0; i < level.size(); ++i) {
      images.push_back(level.ok(i) ? std::optional(level[i]) : std::nullopt);
    }
  }
  return pixrush_batch{Batch(std::move(images), {}), std::move(failures)};
}

pixrush_status build(decltype(&Context::gaussian_pyramid) call, pixrush_context* context,
                     const pixrush_image* images, size_t count,
                     const pixrush_pyramid_options* options, const pixrush_run_options* run,
                     pixrush_batch** batch, pixrush_error** error) {
  return create_handle(batch, error, [&] {
    const Inputs inputs(context, images, count);
    const pixrush_pyramid_options c_struct = read_options(options);
    PyramidOptions result;
    set_unless_zero(result.levels, c_struct.levels);
    return flattened((context->*call)(inputs.list, result, run_options_of(run, context->device())),
                     inputs.failures);
  });
}

ImageList masks_of(const pixrush_image* masks, const Inputs& inputs, Device context_device) {
  std::vector<pixrush_image> all =
      read_array(masks, masks == nullptr ? 0 : inputs.list.size(), "masks");
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].status != PIXRUSH_OK && inputs.list.ok(i)) {
      fail(kind_of(all[i].status), "mask ", i, " had failed");
    }
    if (all[i].data == nullptr) {
      all[i].status = PIXRUSH_ERROR_INVALID_ARGUMENT;  // This makes an entry without an image.
    }
  }
  return from_c(all, context_device);
}

BlendOptions blend_options_of(const pixrush_blend_options& c_struct, const Inputs& inputs,
                              Device context_device) {
  const size_t offsets = c_struct.offsets == nullptr ? 0 : inputs.list.size();
  BlendOptions result{
      .masks = masks_of(c_struct.masks, inputs, context_device),
      .offsets = pairs_of<Position>(c_struct.offsets, offsets, "offsets"),
      .coverage =
          enum_from_c(c_struct.coverage, std::array{Coverage::mask, Coverage::full}, "coverage")
              .value_or(Coverage::automatic)};
  if (c_struct.canvas_width != 0 || c_struct.canvas_height != 0) {
    result.canvas = {c_struct.canvas_width, c_struct.canvas_height};
  }
  set_unless_zero(result.bands, c_struct.bands);
  result.bands = result.bands == PIXRUSH_BANDS_NONE ? 0 : result.bands;
  return result;
}

}  // namespace

pixrush_status pixrush_pyr_down(pixrush_context* context, const pixrush_image* images, size_t count,
                                const pixrush_run_options* run, pixrush_batch** batch,
                                pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const auto& list, const auto& run_options) {
                      return context->pyr_down(list, run_options);
                    });
}

pixrush_status pixrush_pyr_up(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_pyr_up_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  return map_images(
      context, images, count, run, batch, error, [&](const auto& list, const auto& run_options) {
        const pixrush_pyr_up_options c_struct = read_options(options);
        return context->pyr_up(list, {pairs_of<Size>(c_struct.sizes, c_struct.size_count, "sizes")},
                               run_options);
      });
}

pixrush_status pixrush_gaussian_pyramid(pixrush_context* context, const pixrush_image* images,
                                        size_t count, const pixrush_pyramid_options* options,
                                        const pixrush_run_options* run, pixrush_batch** batch,
                                        pixrush_error** error) {
  return build(&Context::gaussian_pyramid, context, images, count, options, run, batch, error);
}

pixrush_status pixrush_laplacian_pyramid(pixrush_context* context, const pixrush_image* images,
                                         size_t count, const pixrush_pyramid_options* options,
                                         const pixrush_run_options* run, pixrush_batch** batch,
                                         pixrush_error** error) {
  return build(&Context::laplacian_pyramid, context, images, count, options, run, batch, error);
}

pixrush_status pixrush_collapse(pixrush_context* context, const pixrush_image* images, size_t count,
                                size_t levels, const pixrush_collapse_options* options,
                                const pixrush_run_options* run, pixrush_batch** batch,
                                pixrush_error** error) {
  return create_handle(batch, error, [&] {
    ops::pyramid::check_levels(levels);
    const Inputs first(context, images, count);
    const pixrush_collapse_options c_struct = read_options(options);
    const std::vector<pixrush_image> all = read_array(images, count * levels, "images");
    std::vector<ImageList> lists{first.list};
    for (size_t level = 1; level < levels; ++level) {
      lists.push_back(from_c(std::span(all).subspan(level * count, count), context->device()));
    }
    return pixrush_batch(context->collapse(lists, {dtype_from_c(c_struct.dtype)},
                                           run_options_of(run, context->device())),
                         first.failures);
  });
}

pixrush_status pixrush_blend(pixrush_context* context, const pixrush_image* images, size_t count,
                             const pixrush_blend_options* options, const pixrush_run_options* run,
                             pixrush_batch** batch, pixrush_error** error) {
  return create_handle(batch, error, [&] {
    const Inputs inputs(context, images, count);
    const BlendOptions result = blend_options_of(read_options(options), inputs, context->device());
    return pixrush_batch(
        Batch({context->blend(inputs.list, result, run_options_of(run, context->device()))}, {}));
  });
}
