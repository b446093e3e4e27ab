// Tensors on their way into a call, and out of it.
#pragma once

#include "pixrush/tensor.hpp"
#include "python/native/array.hpp"

namespace pixrush::python {

// What a pixrush.Tensor holds.
struct HeldTensor {
  Tensor tensor;
  Keeper borrowed{};  // If its memory was given as `out`.
  Ready ready{};
};

// A pixrush.Tensor, or anyone's array without gaps, as one argument.
class Numbers {
 public:
  // Messages call it `role`. Work on `stream` from now on comes after whatever is producing it.
  Numbers(nb::handle object, std::string_view role, bool is_output, Stream stream);

  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] const Keeper& keeper() const { return keeper_; }

 private:
  TensorView view_;
  Device device_ = Device::cpu();
  Keeper keeper_;
};

void bind_tensors(nb::module_& module);

}  // namespace pixrush::python
