// Places a call's pixels: in the caller's memory, which is checked, or in a new allocation.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "gpu/memory/pool.hpp"
#include "gpu/memory/resources.hpp"
#include "pixrush/image.hpp"
#include "pixrush/options.hpp"
#include "runtime/storage.hpp"

namespace pixrush {

// Finds the kind of memory that holds each of a call's views. It queries the driver once for all
// views in one allocation.
class ViewLocator {
 public:
  explicit ViewLocator(const gpu::Resources& resources)
      : resources_(&resources), is_cuda_started_(resources.is_cuda_started()) {}

  // Throws `invalid_argument`, naming the view as "`role` `index`", if it is empty, or if the
  // context's GPU could not use it.
  MemoryKind operator()(const ImageView& view, std::string_view role, size_t index);
  MemoryKind operator()(const Image& image, size_t index);

 private:
  const gpu::Resources* resources_;
  bool is_cuda_started_;
  gpu::Location location_;
};

// Locates each of a call's outputs. There must be none or `count`, all on the requested device.
std::vector<MemoryKind> locate_outputs(const gpu::Resources& resources,
                                       std::span<const ImageView> out, size_t count, bool on_gpu);

// Marks a call's place on its stream. Only results in the caller's memory need an event, since the
// stream's earlier work may use that memory. `gpu` is the result of Resources::device_for().
inline gpu::Fence fence_for_results(gpu::Resources& resources, int gpu, bool on_gpu, bool has_out,
                                    Stream stream) {
  if (gpu >= 0 && has_out) {
    return resources.device_outputs.place_fence(stream);
  }
  return on_gpu ? resources.device_outputs.fence_pending_frees(stream) : gpu::Fence{};
}

// Throws `invalid_argument` if writing the outputs might change an input.
void check_disjoint(std::span<const ImageView> inputs, std::span<const ImageView> out);

// Throws `invalid_argument` unless an output has the image's shape.
void check_output_shape(const ImageView& image, const ImageView& out);

// Lays out some views with packed rows in one buffer, and returns its size. The views have no gaps
// between them if all have one shape, and are aligned otherwise. Without `memory`, no view changes.
// Each view is followed by room for `repeats` - 1 more like it.
size_t pack(std::span<ImageView* const> views, u8* memory = nullptr, size_t repeats = 1);

// Packs the views in a new allocation.
std::shared_ptr<detail::Storage> place_together(const std::shared_ptr<gpu::Resources>& resources,
                                                std::span<ImageView* const> views, Device device,
                                                const gpu::Fence& fence);

// Copies the images into one batch on `device`, which must have its index. Empty entries stay
// empty.
std::vector<std::optional<Image>> copy_images(const std::shared_ptr<gpu::Resources>& resources,
                                              std::span<const std::optional<Image>> images,
                                              Device device, const TransferOptions& options);

// The CPU engines reach images on the GPU through a host buffer, one chunk of images at a time.
// Returns the bytes that a view takes in that buffer.
inline size_t staged_bytes(const ImageView& view) {
  constexpr size_t kAlignment = 64;
  return round_up(view.packed_bytes(), kAlignment);
}

// Splits `things` into chunks that fit one buffer, and calls work(chunk, its bytes) for each.
template <class T, class BytesOf, class Work>
void for_each_chunk(const gpu::Pool& pinned, std::span<T> things, const BytesOf& bytes_of,
                    const Work& work) {
  // This size gives every core several images between two transfers.
  constexpr size_t kMaxStagedBytes = 512 * kMiB;
  const size_t max_bytes = std::min(kMaxStagedBytes, pinned.max_bytes() / 2);
  while (!things.empty()) {
    size_t count = 1;
    size_t bytes = bytes_of(things[0]);
    while (count < things.size() && bytes + bytes_of(things[count]) <= max_bytes) {
      bytes += bytes_of(things[count++]);
    }
    work(things.first(count), bytes);
    things = things.subspan(count);
  }
}

}  // namespace pixrush
