// Loads files into tensors, by decoding and resizing as many images at a time as memory allows.
#pragma once

#include <span>

#include "ops/tensor/row_maker.hpp"
#include "pipeline/decode/engines.hpp"
#include "pipeline/load/gpu_budget.hpp"
#include "pixrush/loading.hpp"

namespace pixrush::pipeline {

// Decides each row's crop and edits, in place of the options. Any thread may call it, but only one
// for each source. An Error that it throws is that source's.
class RowChooser : public Polymorphic {
 public:
  // Returns the orientation that a source is given. This is its first call.
  virtual int orientation(size_t index, const pixel::StoredImage& stored) = 0;
  // `picture` is the size after orientation.
  virtual Crop crop(size_t index, size_t view, Size picture) = 0;
  virtual ops::tensor::RowEdits edits(size_t index, size_t view,
                                      const ops::resize::ResizeSpec& resize) = 0;
};

struct LoadCall {
  LoadOptions options;
  Device device;
  gpu::Fence fence{};  // The fence has an event only if the rows are the caller's memory.
  std::shared_ptr<SubmitOrder> order{};  // A blocking call has no order.

  // The remaining members are for a loader.

  // Each view makes a tensor of the same decoded pixels. They differ from `options` only in the
  // size and the normalisation of a row, and in how the picture is fitted to it.
  std::span<const LoadOptions> views{};
  RowChooser* chooser = nullptr;
  bool needs_bytes = false;  // Whether the edits take only 8-bit samples.
  std::optional<BatchBudget> budget{};
};

// `tensor` is the first view's.
struct LoadedViews : Loaded {
  std::vector<Tensor> other_views;
};

TensorView shape_of_load(size_t rows, const LoadOptions& options);

// Throws what is wrong with the options, and returns where the result is to be.
Device check_load(const Runtime& runtime, size_t source_count, const LoadOptions& options);

// Does the part of a load that must run on the caller's thread, like begin_decode().
LoadCall begin_load(const Runtime& runtime, size_t source_count, LoadOptions options);

// Does the rest of the load, on any thread.
LoadedViews load(const Runtime& runtime, std::span<const Source> sources, const LoadCall& call);

}  // namespace pixrush::pipeline
