#include "pipeline/operate/stacks.hpp"

#include "core/views.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

Extent extent_of_stack(const ImageView& first, size_t count, std::ptrdiff_t stride_bytes) {
  Extent extent = extent_of(first);
  extent.bytes += (count - 1) * stride_bytes;
  return extent;
}

std::ptrdiff_t bytes_between(const ImageView& from, const ImageView& to) {
  return reinterpret_cast<std::intptr_t>(to.data) - reinterpret_cast<std::intptr_t>(from.data);
}

bool is_moved_copy(const ImageView& first, const ImageView& view, std::ptrdiff_t bytes) {
  return bytes_between(first, view) == bytes && same_shape(first, view) &&
         view.pitch_bytes == first.pitch_bytes &&
         view.pixel_stride_bytes == first.pixel_stride_bytes &&
         view.channel_stride_bytes == first.channel_stride_bytes;
}

bool is_in_one_gpu_allocation(const gpu::Resources& resources, Extent extent) {
  const gpu::DeviceScope scope(resources.device);
  const gpu::Location location = gpu::driver::locate(extent.first);
  return location.kind == MemoryKind::device && location.holds(extent.first, extent.bytes);
}

std::optional<detail::Stack> find_stack(const gpu::Resources& resources, const ImageList& images,
                                        const RunOptions& options) {
  const std::vector<ImageView>& out = options.out;
  if (images.size() < 2 || !images.errors().empty() ||
      (!out.empty() && out.size() != images.size()) || resources.device < 0 ||
      !resources.is_cuda_started()) {
    return std::nullopt;
  }
  const Image& first = images.at(0);
  const detail::Stack stack{images.size(), bytes_between(first.view(), images.at(1).view()),
                            out.empty() ? 0 : bytes_between(out[0], out[1])};
  if (first.view().data == nullptr || (!out.empty() && out[0].data == nullptr) ||
      !can_stack(options, stack, first.view(), out.empty() ? nullptr : out.data())) {
    return std::nullopt;
  }
  for (size_t i = 1; i < images.size(); ++i) {
    const Image& image = images.at(i);
    if (!is_moved_copy(first.view(), image.view(), i * stack.in_stride_bytes) ||
        image.mode() != first.mode() || image.bits() != first.bits() ||
        image.geometry() != first.geometry() || image.warning() != first.warning() ||
        !detail::Storage::is_shared(image, first) ||
        (!out.empty() && !is_moved_copy(out[0], out[i], i * stack.out_stride_bytes))) {
      return std::nullopt;
    }
  }
  const bool is_on_gpu =
      is_in_one_gpu_allocation(resources,
                               extent_of_stack(first.view(), stack.count, stack.in_stride_bytes)) &&
      (out.empty() || is_in_one_gpu_allocation(
                          resources, extent_of_stack(out[0], stack.count, stack.out_stride_bytes)));
  return is_on_gpu ? std::optional(stack) : std::nullopt;
}

}  // namespace

bool can_stack(const RunOptions& options, const detail::Stack& stack, const ImageView& in,
               const ImageView* out) {
  const auto has_aligned_stride = [](const ImageView& view, std::ptrdiff_t stride_bytes) {
    return stride_bytes >= 0 && stride_bytes % size_of(view.dtype) == 0;
  };
  if ((options.engine != Engine::automatic && options.engine != Engine::cuda) ||
      !options.device.value_or(Device::cuda()).is_cuda() ||
      !has_aligned_stride(in, stack.in_stride_bytes)) {
    return false;
  }
  if (out == nullptr) {
    return true;
  }
  // Outputs that lie among each other or among the inputs must be checked one by one.
  const Extent read = extent_of_stack(in, stack.count, stack.in_stride_bytes);
  const Extent written = extent_of_stack(*out, stack.count, stack.out_stride_bytes);
  const auto lies_before = [](Extent a, Extent b) {
    return reinterpret_cast<std::uintptr_t>(a.first) + a.bytes <=
           reinterpret_cast<std::uintptr_t>(b.first);
  };
  return has_aligned_stride(*out, stack.out_stride_bytes) &&
         std::cmp_greater_equal(stack.out_stride_bytes, extent_of(*out).bytes) &&
         (lies_before(read, written) || lies_before(written, read));
}

Image image_in_stack(Image first, size_t index, std::ptrdiff_t stride_bytes) {
  ImageView& view = detail::Storage::facts_of(first).view;
  view = moved_by(view, static_cast<std::ptrdiff_t>(index) * stride_bytes);
  return first;
}

std::ptrdiff_t result_stride_bytes(const RunOptions& options, const Image& first) {
  return options.out.empty() ? static_cast<std::ptrdiff_t>(first.view().packed_bytes())
                             : options.stack.out_stride_bytes;
}

Batch map_stacks(const Runtime& runtime, const ImageList& images, const RunOptions& options,
                 const std::function<Batch(const ImageList&, const RunOptions&)>& run) {
  const std::optional<detail::Stack> stack = find_stack(*runtime.resources, images, options);
  if (!stack) {
    return run(images, options);
  }
  RunOptions stacked = options;
  stacked.out.resize(std::min<size_t>(options.out.size(), 1));
  stacked.stack = *stack;
  const Image first = run(images.at(0), stacked)[0];
  const std::ptrdiff_t stride_bytes = result_stride_bytes(stacked, first);
  std::vector<std::optional<Image>> results;
  results.reserve(stack->count);
  while (results.size() < stack->count) {
    results.emplace_back(image_in_stack(first, results.size(), stride_bytes));
  }
  return {std::move(results), {}};
}

}  // namespace pixrush::pipeline
