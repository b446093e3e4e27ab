// Tensors are copied as images of bytes, with a row for each entry of their first axis.
#pragma once

#include <string>
#include <string_view>

#include "pixrush/tensor.hpp"

namespace pixrush {

// Returns a text such as "8 x 2 of float32".
std::string shape_of(const TensorView& tensor);

// Returns an empty view for an empty tensor. Throws `invalid_argument`, naming the tensor as
// `role`, if it is invalid.
ImageView as_bytes(const TensorView& tensor, std::string_view role);

}  // namespace pixrush
