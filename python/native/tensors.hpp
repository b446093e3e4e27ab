// Tensors as the arguments and the results of calls.
#pragma once

#include "pixrush/tensor.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// The native part of a pixrush.Tensor.
struct TensorHandle {
  Tensor tensor;
  std::shared_ptr<Memory> memory;
  // Whether Python sees the tensor's N x height x width x channels with the channels second.
  bool is_channels_last = false;
};

// One argument of a call: a pixrush.Tensor, or a contiguous array of any library.
class TensorArgument {
 public:
  // `role` names the argument in error messages. `stream` is the stream that the caller named, if
  // any. If `takes_channels_last`, an array in PyTorch's format of that name is taken too.
  TensorArgument(nb::handle object, std::string_view role, bool is_output,
                 std::optional<Stream> stream, bool takes_channels_last = false);

  // If so, the view has the axes in the order of the memory.
  [[nodiscard]] bool is_channels_last() const { return is_channels_last_; }
  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const std::shared_ptr<Memory>& memory() const { return memory_; }
  [[nodiscard]] const Operand& operand() const { return operand_; }

 private:
  TensorView view_;
  bool is_channels_last_ = false;
  Device device_ = Device::cpu();
  std::shared_ptr<Memory> memory_;
  Operand operand_;
};

void bind_tensors(nb::module_& module);

}  // namespace pixrush::python
