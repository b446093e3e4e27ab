#include "api/c/resizing.hpp"

#include "api/c/calls.hpp"

static_assert(pixrush::c::kHaveNoPadding<pixrush_resize_options>);

pixrush_status pixrush_resize(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_resize_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  using namespace pixrush;
  return c::map_images(
      context, images, count, run, batch, error, [&](const ImageList& list, const RunOptions& how) {
        const pixrush_resize_options theirs = c::read_options(options);
        return context->resize(
            list,
            {.width = theirs.width,
             .height = theirs.height,
             .fit = c::fit_named(theirs.fit).value_or(Fit::stretch),
             .filter = c::resampling_named(theirs.filter).value_or(Resampling::bicubic),
             .enlarge = theirs.no_enlarge == 0,
             .fill = c::vector_of(theirs.fill, theirs.fill_count, "fill"),
             .order = c::order_named(theirs.order)},
            how);
      });
}
