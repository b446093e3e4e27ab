// The arguments of one call of an operator, as the user gave them, and its Python results.
#pragma once

#include <list>
#include <string>

#include "python/native/options.hpp"
#include "python/native/run.hpp"

namespace pixrush::python {

// Add the inputs and outputs, call start(), pass the call to the operator's binding, and drop it.
class OperatorCall {
 public:
  // `accepted` is the TypedDict of all keywords that the function takes.
  OperatorCall(const Keywords& options, nb::handle accepted);
  OperatorCall(const OperatorCall&) = delete;
  OperatorCall& operator=(const OperatorCall&) = delete;
  ~OperatorCall() = default;

  // `mode` describes plain arrays.
  const ImageArgument& add_input(nb::handle images, nb::handle mode);
  const TensorArgument& add_input_tensor(std::string_view name, nb::handle array);
  // Adds the caller's memory, if there is any, for the next `count` images.
  void add_output(nb::handle out, size_t count, bool single);
  // Adds the caller's memory for the results, if any: an array, or a tuple of `count`.
  void add_output_tensors(size_t count);
  // Reads a pixrush.Tensor or any library's array, without adding it to the call.
  [[nodiscard]] TensorArgument tensor_argument(std::string_view name, nb::handle array,
                                               bool is_output,
                                               bool takes_channels_last = false) const;

  // Returns the GPU that the arguments ask for, if any.
  [[nodiscard]] std::optional<std::string> gpu() const;
  // Returns the call's stream. All arguments but `other` must have been added.
  [[nodiscard]] Stream stream(const TensorArgument* other = nullptr) const;
  // Returns whether a stream may still be copying into the call's host memory.
  [[nodiscard]] bool has_pinned() const;

  // `owner` chooses the context.
  void start(nb::handle owner, bool takes_stacks);
  // Adds the images and `out`, and starts an operator that makes one image of each.
  void start_per_image(nb::handle owner, nb::handle images, nb::handle mode, bool takes_stacks);
  // Does the same for an operator whose options may have a value for each image, and returns those.
  // is_uniform(options) tells whether they treat all images alike.
  template <class Options, class IsUniform>
  Options start_per_image(nb::handle owner, nb::handle images, nb::handle mode,
                          const Keywords& keywords, const IsUniform& is_uniform) {
    const size_t count = add_per_image(images, mode);
    auto options = read_options<Options>(keywords, count);
    start(owner, is_uniform(options));
    return options;
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): value() throws before start().
  Run& run() { return run_.value(); }

  // Runs a method of the context with the arguments and the run's options, and wraps its result.
  template <class Method, class... Parameters>
  auto invoke(Method method, const Parameters&... arguments) {
    return wrap(run()([&](Context& context, const RunOptions& options) {
      return (context.*method)(arguments..., options);
    }));
  }

  // A batch gives a pixrush.Image if the first input was a single image, and otherwise a Batch.
  AnyObject wrap(Batch batch);
  AnyList wrap(Pyramid pyramid);
  ImageHandle wrap(const Image& image);
  TensorHandle wrap(const Tensor& tensor) { return run().wrap(tensor); }

 private:
  friend void bind_operator_call(nb::module_& module);

  // Adds the images and `out`, and returns the number of images.
  size_t add_per_image(nb::handle images, nb::handle mode);
  void read_keyword(std::string_view name, nb::handle value);

  std::optional<std::string> device_;
  std::string engine_ = "auto";
  std::optional<Stream> named_stream_;
  nb::object out_ = nb::none();
  std::optional<Workspace> workspace_;
  bool channels_first_ = false;
  // Whether the call uses the current GPU, if there is one, even if no argument is there.
  bool takes_any_gpu_ = false;
  nb::object input_errors_;  // The errors of the first input, if that is a Batch.
  std::list<ImageArgument> images_;
  std::list<TensorArgument> tensors_;
  Run::Arguments inputs_;
  Run::Arguments outputs_;
  nb::object context_;
  std::optional<Run> run_;
};

void bind_operator_call(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_loader(nb::module_& module);
void bind_expecting(nb::module_& module);

}  // namespace pixrush::python
