#include "api/context_state.hpp"
#include "ops/warp/warper.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush {

Batch Context::warp(const ImageList& images, const std::vector<WarpMatrix>& matrices,
                    const WarpOptions& options, const RunOptions& run) {
  const Runtime& runtime = state().runtime;
  const auto run_warp = [&](const ImageList& list, const RunOptions& with) {
    const ops::warp::Warper warper(list, matrices, options);
    return pipeline::map_images(
        runtime, list, with,
        [&](const Image& image, size_t /*index*/) {
          const Size size = warper.size_of_result(image.view());
          return pipeline::resized(image, size.width, size.height);
        },
        warper,
        [&](const ImageView& image, size_t /*index*/) {
          return ops::warp::warp_work(image, warper.size_of_result(image), options.filter);
        });
  };
  return matrices.size() == 1 ? pipeline::map_stacks(runtime, images, run, run_warp)
                              : run_warp(images, run);
}

}  // namespace pixrush
