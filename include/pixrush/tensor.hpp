// Arrays that are not images: scores, points, and a model's input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush {

/// A contiguous array in row-major order, on the host or a GPU. The view does not own the memory.
struct TensorView {
  void* data = nullptr;
  std::vector<std::int64_t> shape{};  ///< One to four axes.
  DType dtype = DType::float32;

  [[nodiscard]] std::size_t bytes() const {
    std::size_t all = size_of(dtype);
    for (const std::int64_t size : shape) {
      all *= static_cast<std::size_t>(size);
    }
    return all;
  }
};

/// An array that a call returns. Copies of a Tensor share its memory, and keep that memory alive.
class PIXRUSH_API Tensor {
 public:
  /// For the library's own use. `rows` holds the same memory as bytes.
  Tensor(TensorView view, Image rows) : view_(std::move(view)), rows_(std::move(rows)) {}
  // NOLINTNEXTLINE(google-explicit-constructor): so that one call's result is the next one's input.
  operator const TensorView&() const { return view_; }

  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] void* data() const { return view_.data; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return view_.shape; }
  [[nodiscard]] DType dtype() const { return view_.dtype; }
  [[nodiscard]] Device device() const { return rows_.device(); }
  [[nodiscard]] Engine engine() const { return rows_.engine(); }

  /// Copies the tensor, as `Image::copy` copies an image.
  [[nodiscard]] Tensor copy(std::optional<Device> device = {}, Stream stream = nullptr) const;
  /// Copies the numbers to the host, after earlier work on `stream`. `T` has the size of `dtype()`.
  template <class T>
  [[nodiscard]] std::vector<T> to_vector(Stream stream = nullptr) const {
    if (sizeof(T) != size_of(dtype())) {
      throw Error(ErrorKind::invalid_argument,
                  "the tensor is of " + std::string(to_string(dtype())));
    }
    std::vector<T> numbers(view_.bytes() / sizeof(T));
    if (!numbers.empty()) {
      std::memcpy(numbers.data(), copy(Device::cpu(), stream).data(), view_.bytes());
    }
    return numbers;
  }
  /// Lets you drop the tensor while any stream reads it, as `Image::share_across_streams` does.
  void share_across_streams() const { rows_.share_across_streams(); }

 private:
  friend class detail::Storage;

  TensorView view_;
  Image rows_;
};

}  // namespace pixrush
