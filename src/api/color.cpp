#include "api/context_state.hpp"
#include "ops/color/converter.hpp"
#include "pipeline/operation.hpp"
#include "pixel/convert.hpp"

namespace pixrush {

Batch Context::convert_color(const ImageList& images, Mode mode, const RunOptions& run) {
  const ops::color::Converter converter(images, mode);
  return pipeline::map_images(
      state().services, images, run,
      [&](const Image& image, size_t index) { return converter.result_for(image, index); },
      converter,
      [mode](const ImageView& image, size_t /*index*/) {
        return plan::converting(image, mode == Mode::ycbcr ? 3 : pixel::channels_of(mode));
      },
      pipeline::Operation::Planes::allowed);
}

}  // namespace pixrush
