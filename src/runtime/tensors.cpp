#include "runtime/tensors.hpp"

#include <limits>

#include "core/base.hpp"
#include "core/fail.hpp"

namespace pixrush {

std::string shape_of(const TensorView& tensor) {
  std::string text;
  for (const std::int64_t size : tensor.shape) {
    text += concat(text.empty() ? "" : " x ", size);
  }
  return concat(text, " of ", to_string(tensor.dtype));
}

ImageView as_bytes(const TensorView& tensor, std::string_view role) {
  constexpr std::int64_t kMax = std::numeric_limits<int>::max();
  if (tensor.shape.empty() || tensor.shape.size() > 4) {
    fail(ErrorKind::invalid_argument, role, " has ", tensor.shape.size(),
         " axes, and a tensor has 1 to 4");
  }
  auto row_bytes = static_cast<std::int64_t>(size_of(tensor.dtype));
  for (size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    const std::int64_t size = tensor.shape[axis];
    if (size < 0 || size > kMax || (axis > 0 && row_bytes * size > kMax)) {
      fail(size < 0 ? ErrorKind::invalid_argument : ErrorKind::too_large, role, " cannot be ",
           shape_of(tensor));
    }
    row_bytes *= axis > 0 ? size : 1;
  }
  if (reinterpret_cast<size_t>(tensor.data) % size_of(tensor.dtype) != 0) {
    fail(ErrorKind::invalid_argument, role, " is misaligned");
  }
  return tensor.bytes() == 0 ? ImageView{}
                             : ImageView{tensor.data, static_cast<int>(row_bytes),
                                         static_cast<int>(tensor.shape[0]), 1};
}

}  // namespace pixrush
