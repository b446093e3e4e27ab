// Runs one call of an operator: it checks and locates the arguments, chooses an engine, and copies
// whatever is not where that engine needs it.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/checks.hpp"
#include "ops/operator.hpp"
#include "pipeline/operate/stream_runner.hpp"
#include "pixrush/image_list.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {

struct Outputs {
  std::vector<std::optional<Image>> images;
  std::vector<Tensor> tensors;
};

// These return an image's facts with another size or another type.
Image::Facts resized(const Image& image, int width, int height);
Image::Facts retyped(const Image& image, DType dtype);

// Declare the inputs and outputs in the order of ops::Operands, and then call run() once. The
// arguments must outlive the operation.
class Operation {
 public:
  // Whether the operator accepts images of mode `ycbcr` or `nv12`.
  enum class Planes { refused, allowed };

  Operation(const Runtime& runtime, const RunOptions& options);

  // Messages call an entry "`role` `index`".
  void read(const ImageList& images, std::string_view role = "image",
            Planes planes = Planes::refused);
  void read(const TensorView& tensor, std::string_view role);
  // Only the shape and the type of the facts' view are used.
  void write(Image::Facts image);
  void write_no_image();
  void write(std::vector<std::int64_t> shape, DType dtype);

  // Keeps the kernels on the options' stream, for an operator that enqueues other work there.
  void keep_to_stream() { keeps_to_stream_ = true; }

  // Returns the work for one image of the first list that was read.
  using Describe = std::function<Work(const ImageView& image, size_t index)>;
  // `describe` is called only where `automatic` has a choice.
  Outputs run(const ops::Operator& op, const Describe& describe);

 private:
  // The inputs or the outputs. The images come first, and then the tensors.
  struct OperandList {
    std::vector<ImageView> views;
    std::vector<MemoryKind> kinds;
    size_t images = 0;
    // With a count above 1, each view is the first of a stack.
    size_t stack_count = 1;
    std::vector<std::ptrdiff_t> stack_strides_bytes;
  };
  class StagedOperands;

  void gather_tensors();
  void take_callers_outputs();
  [[nodiscard]] Device choose_device() const;
  [[nodiscard]] Assignment choose_engine(bool to_gpu, const Describe& describe) const;
  std::shared_ptr<detail::Storage> place_results(Device device, const StreamRunner* runner);
  // Returns false if the GPU is out of memory or has failed.
  bool try_gpu(const ops::Operator& op, const Runtime& runtime, const StreamRunner* runner,
               CancelToken& cancel) const;
  void run_engine(const ops::Operator& op, const Runtime& runtime, const StreamRunner* runner,
                  Engine engine, CancelToken& cancel) const;
  Outputs make_outputs(Device device, Engine engine,
                       const std::shared_ptr<detail::Storage>& storage);

  const Runtime* runtime_;
  const RunOptions* options_;
  int gpu_;  // The GPU that is made current, or -1 while CUDA need not start.
  gpu::DeviceScope scope_;
  ViewLocator locate_;
  bool keeps_to_stream_ = false;
  OperandList in_;
  size_t first_images_ = 0;
  OperandList out_;
  std::vector<const Image*> read_images_;
  std::vector<std::pair<ImageView, MemoryKind>> read_tensors_;
  std::vector<std::optional<Image>> made_images_;
  std::vector<TensorView> made_tensors_;
};

// Runs an operator that makes one image of each input, as facts_of(image, index) describes it.
template <class FactsOf>
Batch map_images(const Runtime& runtime, const ImageList& images, const RunOptions& options,
                 const FactsOf& facts_of, const ops::Operator& op,
                 const Operation::Describe& describe,
                 Operation::Planes planes = Operation::Planes::refused) {
  Operation operation(runtime, options);
  operation.read(images, "image", planes);
  for (size_t i = 0; i < images.size(); ++i) {
    images.ok(i) ? operation.write(facts_of(images.at(i), i)) : operation.write_no_image();
  }
  return {operation.run(op, describe).images, images.errors()};
}

}  // namespace pixrush::pipeline
