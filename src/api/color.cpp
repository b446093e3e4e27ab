#include "api/context_state.hpp"
#include "ops/color/converter.hpp"
#include "pipeline/operation.hpp"

namespace pixrush {

Batch Context::convert_color(const ImageList& images, Mode mode, const RunOptions& run) {
  const ops::color::Converter converter(images, mode);
  return pipeline::map_images(
      state().services, images, run,
      [&](const Image& image, size_t index) { return converter.result_for(image, index); },
      converter, pipeline::Operation::Planes::allowed);
}

}  // namespace pixrush
