// Tensors travel as images of bytes, with a row for each entry of their first axis.
#pragma once

#include <string>
#include <string_view>

#include "pixrush/tensor.hpp"

namespace pixrush {

// As in "8 x 2 of float32".
std::string shape_of(const TensorView& tensor);

// Empty if the tensor is. Throws `invalid_argument`, naming it as `role`, if it is no sound tensor.
ImageView as_bytes(const TensorView& tensor, std::string_view role);

}  // namespace pixrush
