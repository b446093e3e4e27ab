// Plans the launches that resize any number of images.
#pragma once

#include "ops/resize/fused_plan.hpp"

namespace pixrush::ops::resize {

class Plan {
 public:
  // Each image stands for a stack of `repeats`. With a normalisation, the canvases have its type.
  Plan(gpu::LaunchPlan& launches, size_t repeats, std::optional<Normalization> normalization)
      : launches_(&launches), repeats_(repeats), normalization_(normalization), tables_(launches) {}

  // `source` is the spec's region of the image. If it is planar, the spec must not premultiply.
  void add(const ResizeSpec& spec, const ImageRef& source, const ImageRef& canvas, bool flips);
  void add_zeros(const ImageRef& canvas, int channels, DType dtype);
  // Sets a region of a canvas to zeros, after all else.
  void erase(const ImageRef& region, int channels, DType dtype);
  // Appends the launches to the launch plan.
  void finish();

 private:
  // The stages are in launch order, so that images of both pass orders share the horizontal launch.
  // The fused kernel comes after them all.
  enum class Stage { vertical_first, horizontal, vertical_last };

  ImageRef reserve_image(int width, int height, int channels, DType dtype, size_t pitch_multiple);
  void add_padding(const ResizeSpec& spec, const ImageRef& canvas, const Crop& covered);
  void add_bytes(const ResizeSpec& spec, PendingPasses pending);
  void add_byte_pass(Stage stage, PendingPasses& pending);
  void add_floats(const ResizeSpec& spec, const ImageRef& source, const ImageRef& resized,
                  bool flips);
  void add_float_pass(Stage stage, const ResizeSpec& spec, DType in_dtype, FloatPass pass);

  gpu::LaunchPlan* launches_;
  size_t repeats_;
  std::optional<Normalization> normalization_;
  WeightTables tables_;
  // The keys have the input's type and its number of channels.
  std::map<std::pair<Stage, int>, std::vector<BytePass>> byte_passes_;
  std::map<std::tuple<Stage, DType, int>, std::vector<FloatPass>> float_passes_;
  std::vector<PendingPasses> fused_;
  std::vector<PadJob> pad_jobs_;
  std::vector<PadJob> erase_jobs_;
};

}  // namespace pixrush::ops::resize
