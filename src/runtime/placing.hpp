// Places a call's pixels: in the caller's memory, which is checked, or in a new allocation.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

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
  gpu::MemoryKind operator()(const ImageView& view, std::string_view role, size_t index);
  gpu::MemoryKind operator()(const Image& image, size_t index);

 private:
  const gpu::Resources* resources_;
  bool is_cuda_started_;
  gpu::Location location_;
};

// Locates each of a call's outputs. There must be none or `count`, all on the requested device.
std::vector<gpu::MemoryKind> locate_outputs(const gpu::Resources& resources,
                                            std::span<const ImageView> out, size_t count,
                                            bool on_gpu);

// Throws `invalid_argument` if writing the outputs might change an input.
void check_disjoint(std::span<const ImageView> inputs, std::span<const ImageView> out);

// Throws `invalid_argument` unless an output has the image's shape.
void check_output_shape(const ImageView& image, const ImageView& out);

// Lays out some views with packed rows in one buffer. The views have no gaps between them if all
// have one shape, and are aligned otherwise.
class Packing {
 public:
  explicit Packing(std::span<ImageView* const> views);

  [[nodiscard]] size_t bytes() const { return bytes_; }
  void move_views_to(u8* memory) const;

 private:
  std::span<ImageView* const> views_;
  std::vector<size_t> offsets_;
  size_t bytes_ = 0;
};

// Packs the views in a new allocation.
std::shared_ptr<detail::Storage> place_together(const std::shared_ptr<gpu::Resources>& resources,
                                                std::span<ImageView* const> views, Device device,
                                                const gpu::Fence& fence);

}  // namespace pixrush
