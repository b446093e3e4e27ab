// One call of an operator: its arguments are checked and located, an engine is chosen, and whatever
// is not where that engine wants it is brought there and back.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/operator.hpp"
#include "pipeline/placing.hpp"
#include "pipeline/services.hpp"
#include "pipeline/stream_runner.hpp"
#include "pixrush/image_list.hpp"

namespace pixrush::pipeline {

struct Made {
  std::vector<std::optional<Image>> images;
  std::vector<Tensor> tensors;
};

// The same pixels' facts, in another shape.
Image::Facts resized(const Image& image, int width, int height);
Image::Facts retyped(const Image& image, DType dtype);

// Throws `invalid_argument` unless there is one of `what` for all images, or one for each.
void check_one_or_each(std::string_view what, size_t count, size_t images);
template <class T>
const T& own_entry(const std::vector<T>& one_or_each, size_t index) {
  return one_or_each[one_or_each.size() == 1 ? 0 : index];
}

// Declare what is read and written, in the order of ops::Operands, and run it once. The arguments
// must outlive it.
class Operation {
 public:
  // Whether a buffer of mode `ycbcr` or `nv12` is a wrong call.
  enum class Planes { refused, allowed };

  Operation(const Services& services, const RunOptions& options);

  // Messages call an entry "`role` `index`".
  void read(const ImageList& images, std::string_view role = "image",
            Planes planes = Planes::refused);
  void read(const TensorView& tensor, std::string_view role);
  // Of the facts' view, only the shape and the type count.
  void write(std::optional<Image::Facts> image);
  void write(std::vector<std::int64_t> shape, DType dtype);

  Made run(const ops::Operator& op);

 private:
  // Images, and then tensors.
  struct Side {
    std::vector<ImageView> views;
    std::vector<gpu::MemoryKind> kinds;
    size_t images = 0;
  };
  class Detour;

  void gather_tensors();
  void take_callers_outputs();
  [[nodiscard]] Device choose_device() const;
  void run_engine(const ops::Operator& op, const StreamRunner* runner, Engine engine,
                  Interruption& interruption) const;

  const Services* services_;
  const RunOptions* options_;
  gpu::DeviceScope scope_;
  ViewLocator locate_;
  Side in_;
  Side out_;
  std::vector<const Image*> read_images_;
  std::vector<std::pair<ImageView, gpu::MemoryKind>> read_tensors_;
  std::vector<std::optional<Image::Facts>> made_images_;
  std::vector<TensorView> made_tensors_;
};

// For an operator that makes one image of each: facts_of(image, index) says what.
template <class FactsOf>
Batch map_images(const Services& services, const ImageList& images, const RunOptions& options,
                 const FactsOf& facts_of, const ops::Operator& op,
                 Operation::Planes planes = Operation::Planes::refused) {
  Operation operation(services, options);
  operation.read(images, "image", planes);
  for (size_t i = 0; i < images.size(); ++i) {
    operation.write(images.ok(i) ? std::optional(facts_of(images.at(i), i)) : std::nullopt);
  }
  return {operation.run(op).images, images.errors()};
}

}  // namespace pixrush::pipeline
