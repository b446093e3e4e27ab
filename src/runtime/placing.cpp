#include "runtime/placing.hpp"

#include "core/fail.hpp"
#include "core/views.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pixel/plane_views.hpp"

namespace pixrush {
namespace {

// `second` does not start before `first`. Outputs may lie among each other, as the tiles of a
// canvas do, so only views with one start or with rows of one pitch can be judged.
bool is_known_to_overlap(const ImageView& first, const ImageView& second) {
  const size_t distance =
      reinterpret_cast<size_t>(second.data) - reinterpret_cast<size_t>(first.data);
  if (first.pitch_bytes != second.pitch_bytes || first.pitch_bytes <= 0 ||
      !has_interleaved_rows(first) || !has_interleaved_rows(second)) {
    return distance == 0;
  }
  const auto pitch_bytes = static_cast<size_t>(first.pitch_bytes);
  const size_t row = distance / pitch_bytes;
  const size_t column = distance % pitch_bytes;
  const bool reaches_next_row = column + second.row_bytes() > pitch_bytes;
  return (column < first.row_bytes() && std::cmp_less(row, first.height)) ||
         (reaches_next_row && std::cmp_less(row + 1, first.height));
}

}  // namespace

// A kernel that accessed the wrong kind of memory would break CUDA for the whole process.
MemoryKind ViewLocator::operator()(const ImageView& view, std::string_view role, size_t index) {
  using enum MemoryKind;
  const gpu::Resources& resources = *resources_;
  if (view.data == nullptr || std::min({view.width, view.height, view.channels}) < 1) {
    fail(ErrorKind::invalid_argument, role, " ", index, " is empty");
  }
  if (!is_cuda_started_ && (resources.device < 0 || gpu::driver::started_gpus() == 0)) {
    return pageable;
  }
  const auto [first, bytes] = extent_of(view);
  const gpu::Location& location =
      location_.holds(first, bytes) ? location_ : location_ = gpu::driver::locate(first);
  if (location.kind != device) {
    // Host memory may be registered only in part.
    return is_cuda_started_ && location.holds(first, bytes) ? location.kind : pageable;
  }
  if (location.device != resources.device) {
    fail(ErrorKind::invalid_argument, role, " ", index, " is on cuda:", location.device,
         ", and this context serves cuda:", resources.device);
  }
  // Some allocators map several allocations side by side.
  if (!location.holds(first, bytes) && gpu::driver::locate(first + bytes - 1).kind != device) {
    fail(ErrorKind::invalid_argument, role, " ", index, " runs past the end of its GPU memory");
  }
  if (!is_aligned(view)) {
    fail(ErrorKind::invalid_argument, role, " ", index, " has misaligned samples");
  }
  return device;
}

MemoryKind ViewLocator::operator()(const Image& image, size_t index) {
  detail::resolve(image.device(), *resources_);
  return (*this)(image.view(), "image", index);
}

std::vector<MemoryKind> locate_outputs(const gpu::Resources& resources,
                                       std::span<const ImageView> out, size_t count, bool on_gpu) {
  if (!out.empty() && out.size() != count) {
    fail(ErrorKind::invalid_argument, "there are ", out.size(), " outputs for ", count, " images");
  }
  std::vector<MemoryKind> kinds;
  kinds.reserve(out.size());
  std::vector<std::pair<const void*, size_t>> starts;
  ViewLocator locate(resources);
  for (const ImageView& view : out) {
    const size_t index = kinds.size();
    // An empty view stands for a missing image.
    if (view.data == nullptr && view.width == 0) {
      kinds.push_back(MemoryKind::pageable);
      continue;
    }
    starts.emplace_back(view.data, index);
    kinds.push_back(locate(view, "output", index));
    if ((kinds.back() == MemoryKind::device) != on_gpu) {
      fail(ErrorKind::invalid_argument, "output ", index,
           " is not in the memory of the device asked for");
    }
    if (!is_aligned(view) || may_overlap_itself(view)) {
      fail(ErrorKind::invalid_argument, "output ", index, " has misaligned or overlapping samples");
    }
  }
  std::ranges::sort(starts);
  const auto duplicate = std::ranges::adjacent_find(starts, [&](const auto& a, const auto& b) {
    return is_known_to_overlap(out[a.second], out[b.second]);
  });
  if (duplicate != starts.end()) {
    fail(ErrorKind::invalid_argument, "output ", std::max(duplicate[0].second, duplicate[1].second),
         " is in the place of an earlier one");
  }
  return kinds;
}

void check_disjoint(std::span<const ImageView> inputs, std::span<const ImageView> out) {
  struct Range {
    std::uintptr_t start;
    size_t bytes;
    bool is_output;
  };
  std::vector<Range> ranges;
  for (const bool is_output : {false, true}) {
    for (const ImageView& view : is_output ? out : inputs) {
      if (view.data != nullptr) {
        const auto [first, bytes] = extent_of(view);
        ranges.push_back({reinterpret_cast<std::uintptr_t>(first), bytes, is_output});
      }
    }
  }
  std::ranges::sort(ranges, {}, &Range::start);
  std::uintptr_t inputs_end = 0;
  std::uintptr_t outputs_end = 0;
  for (const auto& [start, bytes, is_output] : ranges) {
    if (start < (is_output ? inputs_end : outputs_end)) {
      fail(ErrorKind::invalid_argument,
           "an output lies within the same stretch of memory as an input");
    }
    std::uintptr_t& end = is_output ? outputs_end : inputs_end;
    end = std::max(end, start + bytes);
  }
}

void check_output_shape(const ImageView& image, const ImageView& out) {
  if (!same_shape(image, out)) {
    fail(ErrorKind::invalid_argument, "the image is ", shape_of(image), ", and its output ",
         shape_of(out), " (width x height x channels)");
  }
}

size_t pack(std::span<ImageView* const> views, u8* memory, size_t repeats) {
  constexpr size_t kAlignment = 256;
  const bool is_tensor = std::ranges::all_of(
      views, [&](const ImageView* view) { return same_shape(*view, *views.front()); });
  size_t bytes = 0;
  for (ImageView* view : views) {
    const size_t offset = is_tensor ? bytes : round_up(bytes, kAlignment);
    bytes = offset + view->packed_bytes() * repeats;
    if (memory != nullptr) {
      *view = packed_at(memory + offset, *view);
    }
  }
  return bytes;
}

std::shared_ptr<detail::Storage> place_together(const std::shared_ptr<gpu::Resources>& resources,
                                                std::span<ImageView* const> views, Device device,
                                                const gpu::Fence& fence) {
  if (views.empty()) {
    return std::make_shared<detail::Storage>(resources);
  }
  auto storage = std::make_shared<detail::Storage>(resources, device, pack(views), fence);
  pack(views, storage->data());
  return storage;
}

std::vector<std::optional<Image>> copy_images(const std::shared_ptr<gpu::Resources>& resources,
                                              std::span<const std::optional<Image>> images,
                                              Device device, const TransferOptions& options) {
  const int gpu = resources->device_for(device.is_cuda());
  const gpu::DeviceScope scope(gpu);
  std::vector<MemoryKind> to =
      locate_outputs(*resources, options.out, images.size(), device.is_cuda());
  to.resize(images.size(), device.is_cuda() ? MemoryKind::device : MemoryKind::pageable);
  std::vector<MemoryKind> from(images.size());
  std::vector<Image::Facts> copies(images.size());
  std::vector<ImageView*> to_place;
  std::vector<ImageView> inputs;
  ViewLocator locate(*resources);
  for (size_t i = 0; i < images.size(); ++i) {
    const std::optional<Image>& image = images[i];
    if (!image) {
      continue;
    }
    from[i] = locate(*image, i);
    copies[i] = image->facts();
    copies[i].device = device;
    if (options.out.empty()) {
      to_place.push_back(&copies[i].view);
    } else if (const auto mismatch = failure_of([&] {
                 check_output_shape(image->view(), options.out[i]);
                 pixel::check_plane_strides(options.out[i], image->mode());
               })) {
      throw Error(*mismatch, i, concat("image ", i));
    } else {
      copies[i].view = options.out[i];
      inputs.push_back(image->view());
    }
  }
  check_disjoint(inputs, options.out);

  // A copy from pageable memory into new memory need not wait for any stream.
  const bool follows_stream =
      !options.out.empty() || std::ranges::count(from, MemoryKind::pageable) < std::ssize(from);
  gpu::Fence fence;
  if (gpu >= 0) {
    fence = follows_stream ? resources->device_outputs.place_fence(options.stream)
                           : resources->device_outputs.fence_pending_frees(options.stream);
  }
  const auto storage = place_together(resources, to_place, device, fence);
  gpu::Transfer transfer;
  std::vector<std::optional<Image>> results(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    if (const std::optional<Image>& image = images[i]) {
      transfer.add({copies[i].view, image->view()}, to[i], from[i]);
      results[i].emplace(std::move(copies[i]), storage);
    }
  }
  CancelToken::watch(options.poll, [&](CancelToken& cancel) {
    transfer.run(*resources, fence.event.get(), cancel);
  });
  return results;
}

}  // namespace pixrush
