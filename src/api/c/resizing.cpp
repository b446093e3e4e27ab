#include "api/c/calls.hpp"

static_assert(pixrush::c::kHaveNoPadding<pixrush_resize_options>);

pixrush_status pixrush_resize(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_resize_options* options, const pixrush_run_options* run,
                              pixrush_batch** batch, pixrush_error** error) {
  using namespace pixrush;
  return c::map_images(
      context, images, count, run, batch, error,
      [&](const ImageList& list, const RunOptions& run_options) {
        const pixrush_resize_options c_struct = c::read_options(options);
        return context->resize(
            list,
            {.width = c_struct.width,
             .height = c_struct.height,
             .fit = c::fit_from_c(c_struct.fit).value_or(Fit::stretch),
             .filter = c::resampling_from_c(c_struct.filter).value_or(Resampling::bicubic),
             .enlarge = c_struct.no_enlarge == 0,
             .fill = c::vector_of(c_struct.fill, c_struct.fill_count, "fill"),
             .order = c::order_from_c(c_struct.order)},
            run_options);
      });
}
