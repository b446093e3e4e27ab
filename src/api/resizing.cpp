#include <array>

#include "api/context_state.hpp"
#include "ops/resize/operators.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush {

std::string_view to_string(Fit fit) {
  return std::array{"stretch", "contain", "cover", "pad"}.at(static_cast<size_t>(fit));
}

std::string_view to_string(Resampling filter) {
  return std::array{"nearest", "box", "bilinear", "bicubic", "lanczos"}.at(
      static_cast<size_t>(filter));
}

std::string_view to_string(PassOrder order) {
  return std::array{"pillow12", "pillow13"}.at(static_cast<size_t>(order));
}

namespace {

Batch run_resize(const Runtime& runtime, const ImageList& images, const ResizeOptions& options,
                 const RunOptions& run) {
  const ops::resize::Resizer resizer(images, options);
  return pipeline::map_images(
      runtime, images, run,
      [&](const Image& image, size_t index) {
        const Size size = resizer.size_of_result(index);
        return pipeline::resized(image, size.width, size.height);
      },
      resizer,
      [&](const ImageView& image, size_t index) {
        return ops::resize::resize_work(image, resizer.size_of_result(index), options.filter);
      });
}

}  // namespace

Batch Context::resize(const ImageList& images, const ResizeOptions& options,
                      const RunOptions& run) {
  const Runtime& runtime = state().runtime;
  if (!ops::resize::is_uniform(options)) {
    return run_resize(runtime, images, options, run);
  }
  return pipeline::map_stacks(runtime, images, run,
                              [&](const ImageList& list, const RunOptions& with) {
                                return run_resize(runtime, list, options, with);
                              });
}

}  // namespace pixrush
