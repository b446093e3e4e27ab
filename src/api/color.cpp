#include "api/context_state.hpp"
#include "ops/color/converter.hpp"
#include "pipeline/operate/operation.hpp"

namespace pixrush {

Batch Context::convert_color(const ImageList& images, Mode to, const RunOptions& run) {
  const ops::color::Converter converter(images, to);
  return pipeline::map_images(
      state().runtime, images, run,
      [&](const Image& image, size_t index) { return converter.result_for(image, index); },
      converter,
      [to](const ImageView& image, size_t /*index*/) {
        return ops::color::conversion_work(image, ops::color::channels_in(to));
      },
      pipeline::Operation::Planes::allowed);
}

}  // namespace pixrush
