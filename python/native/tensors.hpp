// Tensors on their way into a call, and out of it.
#pragma once

#include "pixrush/tensor.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// What a pixrush.Tensor holds.
struct HeldTensor {
  Tensor tensor;
  std::shared_ptr<Memory> memory;
};

// A pixrush.Tensor, or anyone's array without gaps, as one argument.
class Numbers {
 public:
  // Messages call it `role`. `stream` is the one that the call names, if any.
  Numbers(nb::handle object, std::string_view role, bool is_output, std::optional<Stream> stream);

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
