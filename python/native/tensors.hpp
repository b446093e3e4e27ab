// Tensors as the arguments and the results of calls.
#pragma once

#include "pixrush/tensor.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// The native part of a pixrush.Tensor.
struct TensorHandle {
  Tensor tensor;
  std::shared_ptr<Memory> memory;
};

// One argument of a call: a pixrush.Tensor, or a contiguous array of any library.
class TensorArgument {
 public:
  // `role` names the argument in error messages. `stream` is the stream that the caller named, if
  // any.
  TensorArgument(nb::handle object, std::string_view role, bool is_output,
                 std::optional<Stream> stream);

  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const std::shared_ptr<Memory>& memory() const { return memory_; }
  [[nodiscard]] const Operand& operand() const { return operand_; }

 private:
  TensorView view_;
  Device device_ = Device::cpu();
  std::shared_ptr<Memory> memory_;
  Operand operand_;
};

void bind_tensors(nb::module_& module);

}  // namespace pixrush::python
