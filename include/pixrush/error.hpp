// Errors. A call that fails as a whole throws an Error, and a bad image is an Error in its batch.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "pixrush/export.h"

namespace pixrush {

enum class ErrorKind {
  not_an_image,      ///< The content is not in an image format that pixrush knows.
  malformed,         ///< The file breaks its format's rules, or its pixel data is damaged.
  truncated,         ///< The file ends too soon.
  unsupported,       ///< The file is valid, but pixrush or the named engine does not decode it.
  too_large,         ///< One of the context's limits is exceeded.
  io,                ///< The file cannot be read or written.
  invalid_argument,  ///< An argument of the call is wrong.
  out_of_memory,
  device,  ///< There is no usable GPU, or its driver reported a failure.
};

PIXRUSH_API std::string_view to_string(ErrorKind kind);

/// `what()` is a message such as "photos/17.jpg: truncated: the data ends in row 812 of 1080".
class PIXRUSH_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& cause, int error_number = 0);
  /// Copies `error`, and attributes it to the source at `index` of a call.
  Error(const Error& error, std::size_t index, std::string_view source_name);

  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }
  /// Returns the source's position in the call, if one source caused the error.
  [[nodiscard]] std::optional<std::size_t> index() const noexcept { return index_; }
  /// Returns the message without the source's name and the kind.
  [[nodiscard]] std::string_view cause() const noexcept { return what() + cause_offset_; }
  /// Returns the system's `errno` for an `io` error, and otherwise 0.
  [[nodiscard]] int error_number() const noexcept { return error_number_; }

 private:
  ErrorKind kind_;
  int error_number_;
  std::optional<std::size_t> index_;
  std::size_t cause_offset_;
};

}  // namespace pixrush
