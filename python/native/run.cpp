#include "python/native/run.hpp"

#include "python/native/options.hpp"

namespace pixrush::python {

Run::Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out)
    : context_(&context),
      options_(std::move(options)),
      uses_gpu_(options_.device.value_or(Device::cpu()).is_cuda()) {
  for (const Arguments* side : {&in, &out}) {
    for (const ImageArgument* images : side->images) {
      check_device(context, images->device(), side == &in ? "images" : "outputs");
      uses_gpu_ = uses_gpu_ || images->device().is_cuda();
      operands_.push_back(images->operand());
    }
    for (const TensorArgument* tensor : side->tensors) {
      check_device(context, tensor->device(), side == &in ? "numbers" : "outputs");
      uses_gpu_ = uses_gpu_ || tensor->device().is_cuda();
      operands_.push_back(tensor->operand());
    }
  }
  for (const Operand& operand : operands_) {
    operand.stream_wait(context, options_.stream);
  }
  for (const ImageArgument* images : out.images) {
    for (size_t i = 0; i < images->size(); ++i) {
      options_.out.push_back(images->views()[i]);
      image_outputs_.push_back(images->memory(i));
    }
  }
  for (const TensorArgument* tensor : out.tensors) {
    options_.out_tensors.push_back(tensor->view());
    tensor_outputs_.push_back(tensor->memory());
  }
}

void Run::record_end() {
  if (!uses_gpu_ || !context_->device().is_cuda()) {
    return;
  }
  const gpu::DeviceScope scope(context_->device().index());
  if (!gpu::driver::is_capturing(options_.stream)) {
    ready_ = std::make_shared<ReadyEvent>(context_->device().index(), options_.stream);
  }
  std::vector<KeepAlive> kept;
  for (const Operand& operand : operands_) {
    operand.record_access(ready_);
    if (ready_) {
      operand.retain(options_.stream, kept);
    }
  }
  if (ready_) {
    free_after(ready_, std::move(kept));
  }
}

ImageResults Run::wrap(const Batch& batch) {
  const size_t first = std::exchange(num_images_wrapped_, num_images_wrapped_ + batch.size());
  return values_and_errors(
      batch, {}, [&](const Image& image, size_t index) { return handle_of(image, first + index); });
}

List<ImageResults> Run::wrap(const Pyramid& pyramid) {
  nb::list levels;
  for (const Batch& level : pyramid) {
    levels.append(wrap(level));
  }
  return levels;
}

ImageHandle Run::wrap(const Image& image) { return handle_of(image, num_images_wrapped_++); }

ImageHandle Run::handle_of(const Image& image, size_t index) {
  const bool borrowed = !image_outputs_.empty();
  return {image, borrowed ? image_outputs_.at(index) : result_memory(image), borrowed};
}

TensorHandle Run::wrap(const Tensor& tensor) {
  return {tensor, tensor_outputs_.empty() ? result_memory(tensor)
                                          : tensor_outputs_.at(num_tensors_wrapped_++)};
}

template <class Result>
const std::shared_ptr<Memory>& Run::result_memory(const Result& result) {
  if (!result_memory_) {
    result_memory_ = std::make_shared<Memory>(result);
    if (ready_ && result.device().is_cuda()) {
      result_memory_->record_access(ready_, true);
    }
  }
  return result_memory_;
}

void bind_run(nb::module_& module) {
  nb::class_<Workspace>(module, "Workspace")
      .def(nb::init<>())
      .def_prop_ro("bytes", &Workspace::bytes);

  using ImageArguments = std::vector<const ImageArgument*>;
  using TensorArguments = std::vector<const TensorArgument*>;
  nb::class_<Run>(module, "Run")
      .def(
          "__init__",
          [](Run* self, Context& context, OptionalName device, std::string_view engine,
             std::uintptr_t stream, std::optional<Workspace> workspace,
             const ImageArguments& images, const TensorArguments& tensors,
             const ImageArguments& out, const TensorArguments& out_tensors) {
            std::construct_at(self, context,
                              RunOptions{.device = device_named(device),
                                         .engine = engine_named(engine),
                                         .stream = stream_from_handle(stream),
                                         .workspace = std::move(workspace)},
                              Run::Arguments{images, tensors}, Run::Arguments{out, out_tensors});
          },
          nb::keep_alive<1, 2>());
}

}  // namespace pixrush::python
