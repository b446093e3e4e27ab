#include <array>

#include "api/context_state.hpp"
#include "ops/adjust/adjuster.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush {

std::string_view to_string(Rounding rounding) {
  return std::array{"pillow12", "pillow13.1"}.at(static_cast<size_t>(rounding));
}

Batch Context::adjust(const ImageList& images, const AdjustOptions& options,
                      const RunOptions& run) {
  const Runtime& runtime = state().runtime;
  const auto run_adjust = [&](const ImageList& list, const RunOptions& with) {
    const ops::adjust::Adjuster adjuster(list, options);
    return pipeline::map_images(
        runtime, list, with,
        [](const Image& image, size_t /*index*/) {
          return pipeline::retyped(image, image.dtype());
        },
        adjuster,
        [&](const ImageView& image, size_t index) {
          return ops::adjust::adjust_work(image, adjuster.program(index));
        });
  };
  return ops::adjust::is_uniform(options) ? pipeline::map_stacks(runtime, images, run, run_adjust)
                                          : run_adjust(images, run);
}

}  // namespace pixrush
