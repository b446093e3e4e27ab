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
      foreign_.insert(foreign_.end(), images->foreign().begin(), images->foreign().end());
    }
    for (const Numbers* numbers : side->tensors) {
      check_reach(context, numbers->device(), side == &in ? "numbers" : "outputs");
      if (numbers->device().is_cuda()) {
        touches_gpu_ = true;
        foreign_.push_back(numbers->keeper());
      }
    }
  }
  for (const Images* images : out.images) {
    for (size_t i = 0; i < images->size(); ++i) {
      options_.out.push_back(images->views()[i]);
      image_outputs_.push_back(images->keeper(i));
    }
  }
  for (const Numbers* numbers : out.tensors) {
    options_.out_tensors.push_back(numbers->view());
    tensor_outputs_.push_back(numbers->keeper());
  }
}

void Run::mark_end() {
  const int device = touches_gpu_ ? context_->device().index() : -1;
  const gpu::DeviceScope scope(device);
  if (device >= 0 && !gpu::driver::is_capturing(options_.stream)) {
    ready_ = std::make_shared<Milestone>(device, options_.stream);
    keep_until(ready_, std::move(foreign_));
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
  own_ = own_ || borrowed ? own_ : std::make_shared<Image>(image);
  return {image, borrowed ? image_outputs_.at(index) : own_, borrowed,
          image.device().is_cuda() ? ready_ : nullptr};
}

HeldTensor Run::give(const Tensor& tensor) {
  return {tensor, tensor_outputs_.empty() ? nullptr : tensor_outputs_.at(tensors_given_++),
          tensor.device().is_cuda() ? ready_ : nullptr};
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
