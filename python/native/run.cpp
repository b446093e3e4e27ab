#include "python/native/run.hpp"

#include "python/native/dlpack.hpp"
#include "python/native/results.hpp"

namespace pixrush::python {

Run::Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out)
    : context_(&context),
      options_(std::move(options)),
      touches_gpu_(options_.device.value_or(Device::cpu()).is_cuda()) {
  for (const Arguments* side : {&in, &out}) {
    for (const Images* images : side->images) {
      check_reach(context, images->device(), side == &in ? "images" : "outputs");
      touches_gpu_ = touches_gpu_ || images->device().is_cuda();
      operands_.push_back(images->operand());
    }
    for (const Numbers* numbers : side->tensors) {
      check_reach(context, numbers->device(), side == &in ? "numbers" : "outputs");
      touches_gpu_ = touches_gpu_ || numbers->device().is_cuda();
      operands_.push_back(numbers->operand());
    }
  }
  for (const Operand& operand : operands_) {
    operand.precede(context, options_.stream);
  }
  for (const Images* images : out.images) {
    for (size_t i = 0; i < images->size(); ++i) {
      options_.out.push_back(images->views()[i]);
      image_outputs_.push_back(images->memory(i));
    }
  }
  for (const Numbers* numbers : out.tensors) {
    options_.out_tensors.push_back(numbers->view());
    tensor_outputs_.push_back(numbers->memory());
  }
}

void Run::mark_end() {
  if (!touches_gpu_ || !context_->device().is_cuda()) {
    return;
  }
  const gpu::DeviceScope scope(context_->device().index());
  if (!gpu::driver::is_capturing(options_.stream)) {
    ready_ = std::make_shared<Milestone>(context_->device().index(), options_.stream);
  }
  std::vector<Keeper> kept;
  for (const Operand& operand : operands_) {
    operand.note(ready_);
    if (ready_) {
      operand.protect(options_.stream, kept);
    }
  }
  if (ready_) {
    keep_until(ready_, std::move(kept));
  }
}

nb::tuple Run::give(const Batch& batch) {
  const size_t first = std::exchange(images_given_, images_given_ + batch.size());
  return values_and_errors(batch, {}, [&](const Image& image, size_t index) {
    return nb::cast(hold(image, first + index));
  });
}

HeldImage Run::give(const Image& image) { return hold(image, images_given_++); }

HeldImage Run::hold(const Image& image, size_t index) {
  const bool borrowed = !image_outputs_.empty();
  return {image, borrowed ? image_outputs_.at(index) : own_memory(image), borrowed};
}

HeldTensor Run::give(const Tensor& tensor) {
  return {tensor,
          tensor_outputs_.empty() ? own_memory(tensor) : tensor_outputs_.at(tensors_given_++)};
}

template <class Result>
const std::shared_ptr<Memory>& Run::own_memory(const Result& result) {
  if (!own_) {
    own_ = std::make_shared<Memory>(result);
    if (ready_ && result.device().is_cuda()) {
      own_->note(ready_, true);
    }
  }
  return own_;
}

void bind_run(nb::module_& module) {
  nb::class_<Workspace>(module, "Workspace")
      .def(nb::init<>())
      .def_prop_ro("bytes", &Workspace::bytes);

  using AllImages = std::vector<const Images*>;
  using AllNumbers = std::vector<const Numbers*>;
  nb::class_<Run>(module, "Run")
      .def(
          "__init__",
          [](Run* self, Context& context, Name device, std::string_view engine,
             std::uintptr_t stream, std::optional<Workspace> workspace, const AllImages& images,
             const AllNumbers& tensors, const AllImages& out, const AllNumbers& out_tensors) {
            std::construct_at(self, context,
                              RunOptions{.device = device_named(device),
                                         .engine = engine_named(engine),
                                         .stream = stream_numbered(stream),
                                         .workspace = std::move(workspace)},
                              Run::Arguments{images, tensors}, Run::Arguments{out, out_tensors});
          },
          nb::keep_alive<1, 2>());
}

}  // namespace pixrush::python
