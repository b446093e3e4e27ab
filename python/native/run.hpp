// One call of an operator: where it runs, what it must keep alive, and how its results are held.
#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/native/images.hpp"
#include "python/native/names.hpp"
#include "python/native/tensors.hpp"

namespace pixrush::python {

class Run {
 public:
  struct Arguments {
    std::vector<const Images*> images;
    std::vector<const Numbers*> tensors;
  };

  Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out);

  // Returns work(context, options), which runs without the interpreter's lock. Ctrl-C raises.
  template <class Work>
  auto operator()(const Work& work) {
    try {
      auto result = interruptibly(options_, [&](const auto& all) { return work(*context_, all); });
      mark_end();
      return result;
    } catch (const Error&) {
      mark_end();  // A first part of the work may be on the stream.
      throw;
    }
  }

  // Give the results in the order of their outputs. For a batch it is a list of images and Nones,
  // and a list of the errors.
  nb::tuple give(const Batch& batch);
  HeldImage give(const Image& image);
  HeldTensor give(const Tensor& tensor);

 private:
  void mark_end();
  HeldImage hold(const Image& image, size_t index);
  template <class Result>
  const std::shared_ptr<Memory>& own_memory(const Result& result);

  Context* context_;
  RunOptions options_;
  bool touches_gpu_;  // Otherwise the call is complete on return.
  std::vector<Operand> operands_;
  std::vector<std::shared_ptr<Memory>> image_outputs_;
  std::vector<std::shared_ptr<Memory>> tensor_outputs_;
  size_t images_given_ = 0;
  size_t tensors_given_ = 0;
  std::shared_ptr<Memory> own_;  // All new results lie in one allocation.
  Ready ready_;
};

void bind_run(nb::module_& module);
void bind_color(nb::module_& module);
void bind_filters(nb::module_& module);
void bind_pyramids(nb::module_& module);
void bind_features(nb::module_& module);
void bind_resizing(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_expecting(nb::module_& module);

}  // namespace pixrush::python
