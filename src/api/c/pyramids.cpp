#include "api/c/calls.hpp"
#include "ops/pyramid/operators.hpp"

namespace pixrush::c::pyramids {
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
pixrush_batch flattened(const Pyramid& pyramid, const Failures& passed_on) {
  std::vector<std::optional<Image>> images;
  Failures failures;
  for (const Batch& level : pyramid) {
    for (const auto& [index, failure] : passed_on) {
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
  return hand_out(batch, error, [&] {
    const Inputs inputs(context, images, count);
    const pixrush_pyramid_options theirs = read_options(options);
    PyramidOptions ours;
    set_unless_zero(ours.levels, theirs.levels);
    return flattened((context->*call)(inputs.list, ours, run_options_of(run, context->device())),
                     inputs.failures);
  });
}

ImageList masks_of(const pixrush_image* masks, const Inputs& inputs, Device served) {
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
  return from_c(all, served);
}

BlendOptions blend_options_of(const pixrush_blend_options& theirs, const Inputs& inputs,
                              Device served) {
  const size_t offsets = theirs.offsets == nullptr ? 0 : inputs.list.size();
  BlendOptions ours{
      .masks = masks_of(theirs.masks, inputs, served),
      .offsets = pairs_of<Position>(theirs.offsets, offsets, "offsets"),
      .coverage = named_by(theirs.coverage, std::array{Coverage::mask, Coverage::full}, "coverage")
                      .value_or(Coverage::automatic)};
  if (theirs.canvas_width != 0 || theirs.canvas_height != 0) {
    ours.canvas = {theirs.canvas_width, theirs.canvas_height};
  }
  set_unless_zero(ours.bands, theirs.bands);
  ours.bands = ours.bands == PIXRUSH_BANDS_NONE ? 0 : ours.bands;
  return ours;
}

}  // namespace
}  // namespace pixrush::c::pyramids

pixrush_status pixrush_pyr_down(pixrush_context* context, const pixrush_image* images, size_t count,
                                const pixrush_run_options* run, pixrush_batch** batch,
                                pixrush_error** error) {
  using namespace pixrush;
  return c::map_images(
      context, images, count, run, batch, error,
      [&](const ImageList& list, const RunOptions& how) { return context->pyr_down(list, how); });
}

pixrush_status pixrush_pyr_up(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_pyr_up_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  using namespace pixrush;
  return c::map_images(
      context, images, count, run, batch, error, [&](const ImageList& list, const RunOptions& how) {
        const pixrush_pyr_up_options theirs = c::read_options(options);
        return context->pyr_up(
            list, {c::pyramids::pairs_of<Size>(theirs.sizes, theirs.size_count, "sizes")}, how);
      });
}

pixrush_status pixrush_gaussian_pyramid(pixrush_context* context, const pixrush_image* images,
                                        size_t count, const pixrush_pyramid_options* options,
                                        const pixrush_run_options* run, pixrush_batch** batch,
                                        pixrush_error** error) {
  return pixrush::c::pyramids::build(&pixrush::Context::gaussian_pyramid, context, images, count,
                                     options, run, batch, error);
}

pixrush_status pixrush_laplacian_pyramid(pixrush_context* context, const pixrush_image* images,
                                         size_t count, const pixrush_pyramid_options* options,
                                         const pixrush_run_options* run, pixrush_batch** batch,
                                         pixrush_error** error) {
  return pixrush::c::pyramids::build(&pixrush::Context::laplacian_pyramid, context, images, count,
                                     options, run, batch, error);
}

pixrush_status pixrush_collapse(pixrush_context* context, const pixrush_image* images, size_t count,
                                size_t levels, const pixrush_collapse_options* options,
                                const pixrush_run_options* run, pixrush_batch** batch,
                                pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(batch, error, [&] {
    ops::pyramid::check_levels(levels);
    const c::Inputs first(context, images, count);
    const pixrush_collapse_options theirs = c::read_options(options);
    const std::vector<pixrush_image> all = c::read_array(images, count * levels, "images");
    std::vector<ImageList> lists{first.list};
    for (size_t level = 1; level < levels; ++level) {
      lists.push_back(c::from_c(std::span(all).subspan(level * count, count), context->device()));
    }
    return pixrush_batch(context->collapse(lists, {c::dtype_named(theirs.dtype)},
                                           c::run_options_of(run, context->device())),
                         first.failures);
  });
}

pixrush_status pixrush_blend(pixrush_context* context, const pixrush_image* images, size_t count,
                             const pixrush_blend_options* options, const pixrush_run_options* run,
                             pixrush_batch** batch, pixrush_error** error) {
  using namespace pixrush;
  return c::hand_out(batch, error, [&] {
    const c::Inputs inputs(context, images, count);
    const BlendOptions ours =
        c::pyramids::blend_options_of(c::read_options(options), inputs, context->device());
    return pixrush_batch(
        Batch({context->blend(inputs.list, ours, c::run_options_of(run, context->device()))}, {}));
  });
}
