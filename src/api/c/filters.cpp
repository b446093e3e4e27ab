#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

namespace {

// kHaveNoPadding is false for any struct with a float, so the sizes of those are checked instead.
static_assert(kHaveNoPadding<pixrush_kernel, pixrush_separable_kernel, pixrush_compare_options>);
static_assert(sizeof(pixrush_gaussian) == sizeof(size_t) + 24);
static_assert(sizeof(pixrush_filter_options) == sizeof(size_t) + 24);

constexpr std::array kBorders = {Border::reflect101, Border::replicate, Border::reflect,
                                 Border::wrap, Border::constant};
constexpr std::array kPrecisions = {Precision::accurate, Precision::fast};
constexpr std::array kMetrics = {Metric::absolute, Metric::squared, Metric::largest};

FilterOptions options_of(const pixrush_filter_options* options) {
  const pixrush_filter_options c_struct = read_options(options);
  return {
      .border = enum_from_c(c_struct.border, kBorders, "border").value_or(Border::reflect101),
      .border_value = c_struct.border_value,
      .dtype = dtype_from_c(c_struct.dtype),
      .scale = c_struct.scale == 0 ? 1 : c_struct.scale,
      .offset = c_struct.offset,
      .precision =
          enum_from_c(c_struct.precision, kPrecisions, "precision").value_or(Precision::accurate)};
}

std::vector<float> weights_of(const float* first, int32_t width, int32_t height) {
  if (width < 0 || height < 0) {
    fail(ErrorKind::invalid_argument, "a side of a kernel is ", std::min(width, height));
  }
  return vector_of(first, static_cast<size_t>(width) * height, "a kernel's weights");
}

Kernel kernel_of(const pixrush_kernel& kernel) {
  return {kernel.width, kernel.height, weights_of(kernel.weights, kernel.width, kernel.height)};
}

SeparableKernel kernel_of(const pixrush_separable_kernel& kernel) {
  const std::vector<float> across = weights_of(kernel.across, kernel.across_count, 1);
  const bool is_same = kernel.down == nullptr && kernel.down_count == 0;
  return {across, is_same ? across : weights_of(kernel.down, 1, kernel.down_count)};
}

Gaussian kernel_of(const pixrush_gaussian& kernel) {
  Gaussian result{kernel.sigma, kernel.kernel_size, kernel.sigma_down};
  set_unless_zero(result.size_down, kernel.kernel_size_down);
  return result;
}

template <class CKernel>
auto kernels_of(const CKernel* first, size_t count) {
  std::vector<decltype(kernel_of(*first))> kernels;
  for (const CKernel& kernel : read_array(first, count, "kernels")) {
    kernels.push_back(kernel_of(kernel));
  }
  return kernels;
}

CompareOptions options_of(const pixrush_compare_options* options) {
  const pixrush_compare_options c_struct = read_options(options);
  return {enum_from_c(c_struct.metric, kMetrics, "metric").value_or(Metric::absolute)};
}

}  // namespace

pixrush_status pixrush_filter2d(pixrush_context* context, const pixrush_image* images, size_t count,
                                const pixrush_kernel* kernels, size_t kernel_count,
                                const pixrush_filter_options* options,
                                const pixrush_run_options* run, pixrush_batch** batch,
                                pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const auto& list, const auto& run_options) {
                      return context->filter2d(list, kernels_of(kernels, kernel_count),
                                               options_of(options), run_options);
                    });
}

pixrush_status pixrush_separable(pixrush_context* context, const pixrush_image* images,
                                 size_t count, const pixrush_separable_kernel* kernels,
                                 size_t kernel_count, const pixrush_filter_options* options,
                                 const pixrush_run_options* run, pixrush_batch** batch,
                                 pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const auto& list, const auto& run_options) {
                      return context->separable(list, kernels_of(kernels, kernel_count),
                                                options_of(options), run_options);
                    });
}

pixrush_status pixrush_gaussian_blur(pixrush_context* context, const pixrush_image* images,
                                     size_t count, const pixrush_gaussian* kernels,
                                     size_t kernel_count, const pixrush_filter_options* options,
                                     const pixrush_run_options* run, pixrush_batch** batch,
                                     pixrush_error** error) {
  return map_images(context, images, count, run, batch, error,
                    [&](const auto& list, const auto& run_options) {
                      return context->gaussian_blur(list, kernels_of(kernels, kernel_count),
                                                    options_of(options), run_options);
                    });
}

pixrush_status pixrush_compare(pixrush_context* context, const pixrush_image* images, size_t count,
                               const pixrush_image* targets, size_t target_count,
                               const pixrush_compare_options* options,
                               const pixrush_run_options* run, pixrush_tensors** scores,
                               pixrush_error** error) {
  return create_handle(scores, error, [&] {
    const Inputs inputs(context, images, count);
    const Inputs target_inputs(context, targets, target_count);
    return pixrush_tensors{{context->compare(inputs.list, target_inputs.list, options_of(options),
                                             run_options_of(run, context->device()))}};
  });
}
