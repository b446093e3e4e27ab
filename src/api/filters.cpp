#include <array>

#include "api/context_state.hpp"
#include "core/checks.hpp"
#include "ops/filters/comparer.hpp"
#include "ops/filters/filter.hpp"
#include "pipeline/operate/operation.hpp"
#include "pipeline/operate/stacks.hpp"

namespace pixrush::ops::filters {
namespace {

// Only an average is sure to need no more bits than its image.
Image::Facts result_for(const Image& image, const FilterSpec& spec) {
  const FilterParams& params = spec.params;
  Image::Facts facts = pipeline::retyped(image, params.to);
  if (!spec.is_average || params.border_value >= static_cast<float>(u64{1} << facts.bits)) {
    facts.bits = static_cast<int>(8 * size_of(params.to));
  }
  return facts;
}

template <class AnyKernel>
Batch filter_images(const Runtime& runtime, const ImageList& images,
                    const std::vector<AnyKernel>& kernels, const FilterOptions& options,
                    const RunOptions& run) {
  check_one_or_each("kernels", kernels.size(), images.size());
  check(options);
  for (size_t i = 0; i < kernels.size(); ++i) {
    check(kernels[i], i);
  }
  const Filter filter(images, kernels.size() == 1, [&](size_t index, const ImageView& image) {
    return spec_for(entry_for_image(kernels, index), options, image);
  });
  return pipeline::map_images(
      runtime, images, run,
      [&](const Image& image, size_t index) { return result_for(image, filter.spec_of(index)); },
      filter,
      [&](const ImageView& image, size_t index) {
        const FilterParams& params = filter.spec_of(index).params;
        return filter_work(image, {params.width, params.height}, params.is_separable);
      });
}

template <class AnyKernel>
Batch run_filter(const Runtime& runtime, const ImageList& images,
                 const std::vector<AnyKernel>& kernels, const FilterOptions& options,
                 const RunOptions& run) {
  const auto filter = [&](const ImageList& list, const RunOptions& with) {
    return filter_images(runtime, list, kernels, options, with);
  };
  return kernels.size() == 1 ? pipeline::map_stacks(runtime, images, run, filter)
                             : filter(images, run);
}

}  // namespace
}  // namespace pixrush::ops::filters

namespace pixrush {

std::string_view to_string(Border border) {
  return std::array{"reflect101", "replicate", "reflect", "wrap", "constant"}.at(
      static_cast<size_t>(border));
}

std::string_view to_string(Precision precision) {
  return std::array{"accurate", "fast"}.at(static_cast<size_t>(precision));
}

std::string_view to_string(Metric metric) {
  return std::array{"absolute", "squared", "largest"}.at(static_cast<size_t>(metric));
}

Batch Context::filter2d(const ImageList& images, const std::vector<Kernel>& kernels,
                        const FilterOptions& options, const RunOptions& run) {
  return ops::filters::run_filter(state().runtime, images, kernels, options, run);
}

Batch Context::separable(const ImageList& images, const std::vector<SeparableKernel>& kernels,
                         const FilterOptions& options, const RunOptions& run) {
  return ops::filters::run_filter(state().runtime, images, kernels, options, run);
}

Batch Context::gaussian_blur(const ImageList& images, const std::vector<Gaussian>& kernels,
                             const FilterOptions& options, const RunOptions& run) {
  return ops::filters::run_filter(state().runtime, images, kernels, options, run);
}

Tensor Context::compare(const ImageList& images, const ImageList& targets,
                        const CompareOptions& options, const RunOptions& run) {
  check_one_or_each("targets", targets.size(), images.size());
  const ops::filters::Comparer comparer(images, targets, options.metric);
  pipeline::Operation operation(state().runtime, run);
  operation.read(images);
  operation.read(targets, "target");
  operation.write({static_cast<std::int64_t>(images.size())}, DType::float64);
  return operation
      .run(comparer, [](const ImageView& image,
                        size_t /*index*/) { return ops::filters::compare_work(image); })
      .tensors.front();
}

}  // namespace pixrush
