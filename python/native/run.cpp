#include "python/native/run.hpp"

#include "pipeline/operate/stacks.hpp"

namespace pixrush::python {

// Calls visit(argument, role) for all inputs and outputs.
template <class Visit>
void Run::for_each_argument(const Visit& visit) const {
  for (const Arguments* side : {in_, out_}) {
    for (const ImageArgument* images : side->images) {
      visit(*images, side == in_ ? "images" : "outputs");
    }
    for (const TensorArgument* tensor : side->tensors) {
      visit(*tensor, side == in_ ? "numbers" : "outputs");
    }
  }
}

Run::Run(Context& context, RunOptions options, const Arguments& in, const Arguments& out,
         bool takes_stacks)
    : context_(&context),
      options_(std::move(options)),
      in_(&in),
      out_(&out),
      uses_gpu_(options_.device.value_or(Device::cpu()).is_cuda()) {
  for_each_argument([&](const auto& argument, std::string_view role) {
    check_device(context, argument.device(), role);
    uses_gpu_ = uses_gpu_ || argument.device().is_cuda();
  });
  for_each_argument([&](const auto& argument, std::string_view /*role*/) {
    argument.operand().stream_wait(context, options_.stream);
  });
  if (takes_stacks && find_stack()) {
    return;
  }
  for (const ImageArgument* images : out.images) {
    const std::vector<ImageView> views = images->views();
    options_.out.insert(options_.out.end(), views.begin(), views.end());
  }
  for (const TensorArgument* tensor : out.tensors) {
    options_.out_tensors.push_back(tensor->view());
  }
}

// Puts the stack and its first outputs into the options, if all arguments are stacks.
bool Run::find_stack() {
  detail::Stack stack{in_->images[0]->size()};
  const auto add = [&](const Arguments& side, std::vector<ImageView>& firsts,
                       std::vector<std::ptrdiff_t>& strides_bytes) {
    for (const ImageArgument* images : side.images) {
      const std::optional<std::ptrdiff_t> stride_bytes = images->stack_stride_bytes();
      if (!stride_bytes || !images->device().is_cuda() || images->size() != stack.count) {
        return false;
      }
      firsts.push_back(images->first_of_stack().at(0).view());
      strides_bytes.push_back(*stride_bytes);
    }
    return true;
  };
  std::vector<ImageView> in;
  std::vector<ImageView> out;
  if (!add(*in_, in, stack.in_strides_bytes) || !add(*out_, out, stack.out_strides_bytes) ||
      !pipeline::can_stack(options_, stack, in, out)) {
    return false;
  }
  options_.stack = std::move(stack);
  options_.out = std::move(out);
  return true;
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
  for_each_argument([&](const auto& argument, std::string_view /*role*/) {
    argument.operand().record_access(ready_);
    if (ready_) {
      argument.operand().retain(options_.stream, kept);
    }
  });
  if (ready_) {
    free_after(ready_, std::move(kept));
  }
}

ImageEntries Run::wrap(Batch batch) {
  const size_t output = num_batches_wrapped_++;
  const ImageArgument* out = out_->images.empty() ? nullptr : out_->images.at(output);
  std::shared_ptr<Memory> memory;
  for (size_t i = 0; out == nullptr && !memory && i < batch.size(); ++i) {
    memory = batch.ok(i) ? result_memory(batch[i]) : nullptr;
  }
  const size_t count = options_.stack.count;
  const std::ptrdiff_t stride_bytes =
      count > 1 ? pipeline::result_stride_bytes(options_, output, batch[0]) : 0;
  ImageEntries entries(std::move(batch), out, std::move(memory));
  if (count > 1) {
    entries.set_stack(count, stride_bytes);
  }
  return entries;
}

TensorHandle Run::wrap(const Tensor& tensor) {
  return {tensor, out_->tensors.empty() ? result_memory(tensor)
                                        : out_->tensors.at(num_tensors_wrapped_++)->memory()};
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

}  // namespace pixrush::python
