#include "pipeline/operate/stacks.hpp"

#include <algorithm>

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

// Returns the stride of at least two views, if they are a stack in one allocation on the GPU.
template <class ViewAt>
std::optional<std::ptrdiff_t> stride_of(const gpu::Resources& resources, size_t count,
                                        const ViewAt& view_at) {
  const ImageView& first = view_at(0);
  const std::ptrdiff_t stride_bytes = bytes_between(first, view_at(1));
  for (size_t i = 1; i < count; ++i) {
    if (!is_moved_copy(first, view_at(i), static_cast<std::ptrdiff_t>(i * stride_bytes))) {
      return std::nullopt;
    }
  }
  const bool is_stack =
      first.data != nullptr && stride_bytes >= 0 &&
      is_in_one_gpu_allocation(resources, extent_of_stack(first, count, stride_bytes));
  return is_stack ? std::optional(stride_bytes) : std::nullopt;
}

bool has_equal_facts(const ImageList& images) {
  const Image& first = images.at(0);
  return std::ranges::all_of(std::views::iota(size_t{1}, images.size()), [&](size_t index) {
    const Image& image = images.at(index);
    return image.mode() == first.mode() && image.bits() == first.bits() &&
           image.geometry() == first.geometry() && image.warning() == first.warning() &&
           detail::Storage::is_shared(image, first);
  });
}

// Returns the options with the stack and its first outputs, if there is a stack.
std::optional<RunOptions> stacked_options(const gpu::Resources& resources,
                                          std::span<const ImageList> lists, size_t outputs,
                                          const RunOptions& options) {
  const size_t count = lists[0].size();
  if (count < 2 || (!options.out.empty() && options.out.size() != outputs * count) ||
      resources.device < 0 || !resources.is_cuda_started()) {
    return std::nullopt;
  }
  detail::Stack stack{count};
  std::vector<ImageView> in;
  for (const ImageList& images : lists) {
    const auto view_at = [&](size_t i) -> const ImageView& { return images.at(i).view(); };
    const auto stride_bytes =
        images.size() == count && images.errors().empty() && has_equal_facts(images)
            ? stride_of(resources, count, view_at)
            : std::nullopt;
    if (!stride_bytes) {
      return std::nullopt;
    }
    in.push_back(view_at(0));
    stack.in_strides_bytes.push_back(*stride_bytes);
  }
  std::vector<ImageView> out;
  for (size_t first = 0; first < options.out.size(); first += count) {
    const auto view_at = [&](size_t i) -> const ImageView& { return options.out[first + i]; };
    const auto stride_bytes = stride_of(resources, count, view_at);
    if (!stride_bytes) {
      return std::nullopt;
    }
    out.push_back(view_at(0));
    stack.out_strides_bytes.push_back(*stride_bytes);
  }
  if (!can_stack(options, stack, in, out)) {
    return std::nullopt;
  }
  RunOptions stacked = options;
  stacked.out = std::move(out);
  stacked.stack = std::move(stack);
  return stacked;
}

}  // namespace

bool can_stack(const RunOptions& options, const detail::Stack& stack, std::span<const ImageView> in,
               std::span<const ImageView> out) {
  if ((options.engine != Engine::automatic && options.engine != Engine::cuda) ||
      !options.device.value_or(Device::cuda()).is_cuda()) {
    return false;
  }
  const auto are_disjoint = [](Extent a, Extent b) {
    const auto start = [](Extent extent) { return reinterpret_cast<std::uintptr_t>(extent.first); };
    return start(a) + a.bytes <= start(b) || start(b) + b.bytes <= start(a);
  };
  std::vector<Extent> extents;
  extents.reserve(in.size() + out.size());
  for (size_t i = 0; i < in.size() + out.size(); ++i) {
    const bool is_output = i >= in.size();
    const ImageView& first = is_output ? out[i - in.size()] : in[i];
    const std::ptrdiff_t stride_bytes =
        is_output ? stack.out_stride_bytes(i - in.size()) : stack.in_stride_bytes(i);
    const Extent extent = extent_of_stack(first, stack.count, stride_bytes);
    // Outputs that lie among each other or among the inputs must be checked one by one.
    if (stride_bytes < 0 || stride_bytes % size_of(first.dtype) != 0 ||
        (is_output && (std::cmp_less(stride_bytes, extent_of(first).bytes) ||
                       !std::ranges::all_of(extents, std::bind_front(are_disjoint, extent))))) {
      return false;
    }
    extents.push_back(extent);
  }
  return true;
}

Image image_in_stack(Image first, size_t index, std::ptrdiff_t stride_bytes) {
  ImageView& view = detail::Storage::facts_of(first).view;
  view = moved_by(view, static_cast<std::ptrdiff_t>(index) * stride_bytes);
  return first;
}

std::ptrdiff_t result_stride_bytes(const RunOptions& options, size_t output, const Image& first) {
  return options.out.empty() ? static_cast<std::ptrdiff_t>(first.view().packed_bytes())
                             : options.stack.out_stride_bytes(output);
}

std::vector<Batch> map_stacks(const Runtime& runtime, std::span<const ImageList> lists,
                              size_t outputs, const RunOptions& options, const RunOnLists& run) {
  const std::optional<RunOptions> stacked =
      stacked_options(*runtime.resources, lists, outputs, options);
  if (!stacked) {
    return run(lists, options);
  }
  std::vector<ImageList> firsts;
  firsts.reserve(lists.size());
  for (const ImageList& images : lists) {
    firsts.emplace_back(images.at(0));
  }
  std::vector<Batch> batches = run(firsts, *stacked);
  for (size_t output = 0; output < batches.size(); ++output) {
    const Image first = batches[output][0];
    const std::ptrdiff_t stride_bytes = result_stride_bytes(*stacked, output, first);
    std::vector<std::optional<Image>> results;
    results.reserve(stacked->stack.count);
    while (results.size() < stacked->stack.count) {
      results.emplace_back(image_in_stack(first, results.size(), stride_bytes));
    }
    batches[output] = Batch(std::move(results), {});
  }
  return batches;
}

}  // namespace pixrush::pipeline
