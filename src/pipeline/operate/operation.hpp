// One call of an operator: its arguments are checked and located, an engine is chosen, and whatever
// is not where that engine wants it is brought there and back.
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

struct Made {
  std::vector<std::optional<Image>> images;
  std::vector<Tensor> tensors;
};

// The same pixels' facts, in another shape.
Image::Facts resized(const Image& image, int width, int height);
Image::Facts retyped(const Image& image, DType dtype);

// Declare what is read and written, in the order of ops::Operands, and run it once. The arguments
// must outlive it.
class Operation {
 public:
  // Whether a buffer of mode `ycbcr` or `nv12` is a wrong call.
  enum class Planes { refused, allowed };

  Operation(const Runtime& runtime, const RunOptions& options);

  // Messages call an entry "`role` `index`".
  void read(const ImageList& images, std::string_view role = "image",
            Planes planes = Planes::refused);
  void read(const TensorView& tensor, std::string_view role);
  // Of the facts' view, only the shape and the type count.
  void write(Image::Facts image);
  void write_no_image();
  void write(std::vector<std::int64_t> shape, DType dtype);

  // For an operator that puts work of its own on the options' stream.
  void keep_to_stream() { keeps_to_stream_ = true; }

  // What one of the images that were read first asks of an engine.
  using Describe = std::function<Work(const ImageView& image, size_t index)>;
  // `describe` is called only where `automatic` has a choice.
  Made run(const ops::Operator& op, const Describe& describe);

 private:
  // Images, and then tensors.
  struct Side {
    std::vector<ImageView> views;
    std::vector<gpu::MemoryKind> kinds;
    size_t images = 0;
  };
  class StagedOperands;

  void gather_tensors();
  void take_callers_outputs();
  [[nodiscard]] Device choose_device() const;
  [[nodiscard]] Assignment choose_engine(bool to_gpu, const Describe& describe) const;
  std::shared_ptr<detail::Storage> place_results(Device device, const StreamRunner* runner);
  // Returns false if the GPU has no room, or does not work.
  bool try_gpu(const ops::Operator& op, const Runtime& runtime, const StreamRunner* runner,
               CancelToken& cancel) const;
  void run_engine(const ops::Operator& op, const Runtime& runtime, const StreamRunner* runner,
                  Engine engine, CancelToken& cancel) const;
  Made hand_over(Device device, Engine engine, const std::shared_ptr<detail::Storage>& storage);

  const Runtime* runtime_;
  const RunOptions* options_;
  int gpu_;  // The one that is made current, or -1 while CUDA need not start.
  gpu::DeviceScope scope_;
  ViewLocator locate_;
  bool keeps_to_stream_ = false;
  Side in_;
  size_t first_images_ = 0;
  Side out_;
  std::vector<const Image*> read_images_;
  std::vector<std::pair<ImageView, gpu::MemoryKind>> read_tensors_;
  std::vector<std::optional<Image>> made_images_;
  std::vector<TensorView> made_tensors_;
};

// For an operator that makes one image of each: facts_of(image, index) says what.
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
