#include "api/c/calls.hpp"

pixrush_status pixrush_convert_color(pixrush_context* context, const pixrush_image* images,
                                     size_t count, pixrush_mode to, const pixrush_run_options* run,
                                     pixrush_batch** batch, pixrush_error** error) {
  using namespace pixrush;
  return c::map_images(context, images, count, run, batch, error,
                       [&](const ImageList& list, const RunOptions& options) {
                         return context->convert_color(list, c::mode_from_c(to).value_or(Mode::rgb),
                                                       options);
                       });
}
