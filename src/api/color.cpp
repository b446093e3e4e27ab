#include "api/context_state.hpp"
#include "ops/color/converter.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush {

namespace {

Batch run_conversion(const Runtime& runtime, const ImageList& images, Mode to,
                     const RunOptions& run) {
  const ops::color::Converter converter(images, to);
  return pipeline::map_images(
      runtime, images, run,
      [&](const Image& image, size_t index) { return converter.result_for(image, index); },
      converter,
      [to](const ImageView& image, size_t /*index*/) {
        return ops::color::conversion_work(image, ops::color::channels_in(to));
      },
      pipeline::Operation::Planes::allowed);
}

}  // namespace

Batch Context::convert_color(const ImageList& images, Mode to, const RunOptions& run) {
  const Runtime& runtime = state().runtime;
  return pipeline::map_stacks(runtime, images, run,
                              [&](const ImageList& list, const RunOptions& with) {
                                return run_conversion(runtime, list, to, with);
                              });
}

}  // namespace pixrush
