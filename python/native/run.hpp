// One run of an operator: what it must wait for and keep alive, and who owns its results.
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

  // If the operator `takes_stacks`, it treats all images of each argument alike. The
  // arguments must outlive the run.
  Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out,
      bool takes_stacks);

  // Returns the images that the operator gets for an input.
  [[nodiscard]] const ImageList& images(size_t input = 0) const {
    const ImageArgument& argument = *in_->images.at(input);
    return options_.stack.count > 1 ? argument.first_of_stack() : argument.list();
  }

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

  // These wrap results for Python, and must be called in the order of the outputs.
  ImageEntries wrap(Batch batch);
  TensorHandle wrap(const Tensor& tensor);

 private:
  template <class Visit>
  void for_each_argument(const Visit& visit) const;
  [[nodiscard]] bool find_stack();
  void record_end();
  template <class Result>
  const std::shared_ptr<Memory>& result_memory(const Result& result);

  Context* context_;
  RunOptions options_;
  const Arguments* in_;
  const Arguments* out_;
  bool uses_gpu_;  // A call that uses no GPU memory is complete on return.
  size_t num_batches_wrapped_ = 0;
  size_t num_tensors_wrapped_ = 0;
  std::shared_ptr<Memory> result_memory_;  // All new results lie in one allocation.
  ReadyEventPtr ready_;
};

}  // namespace pixrush::python
