// One call of an operator: where it runs, what it must keep alive, and who owns its results.
#pragma once

#include "python/native/results.hpp"
#include "python/native/tensors.hpp"

namespace pixrush::python {

class Run {
 public:
  struct Arguments {
    std::vector<const ImageArgument*> images;
    std::vector<const TensorArgument*> tensors;
  };

  Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out);

  // Returns work(context, options), which runs without the GIL. Ctrl-C raises.
  template <class Work>
  auto operator()(const Work& work) {
    try {
      auto result = interruptibly(options_, [&](const auto& all) { return work(*context_, all); });
      record_end();
      return result;
    } catch (const Error&) {
      record_end();  // Part of the work may already be on the stream.
      throw;
    }
  }

  // Runs a method of the context with the arguments and the run's options, and wraps its result.
  template <class Method, class... Parameters>
  auto call(Method method, const Parameters&... arguments) {
    return wrap((*this)([&](Context& context, const RunOptions& options) {
      return (context.*method)(arguments..., options);
    }));
  }

  // These wrap results for Python, and must be called in the order of the outputs.
  ImageResults wrap(const Batch& batch);
  List<ImageResults> wrap(const Pyramid& pyramid);
  ImageHandle wrap(const Image& image);
  TensorHandle wrap(const Tensor& tensor);

 private:
  void record_end();
  ImageHandle handle_of(const Image& image, size_t index);
  template <class Result>
  const std::shared_ptr<Memory>& result_memory(const Result& result);

  Context* context_;
  RunOptions options_;
  bool uses_gpu_;  // A call that uses no GPU memory is complete on return.
  std::vector<Operand> operands_;
  std::vector<std::shared_ptr<Memory>> image_outputs_;
  std::vector<std::shared_ptr<Memory>> tensor_outputs_;
  size_t num_images_wrapped_ = 0;
  size_t num_tensors_wrapped_ = 0;
  std::shared_ptr<Memory> result_memory_;  // All new results lie in one allocation.
  ReadyEventPtr ready_;
};

void bind_run(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_expecting(nb::module_& module);

}  // namespace pixrush::python
