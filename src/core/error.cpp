#include "pixrush/error.hpp"

#include "core/fail.hpp"

namespace pixrush {

Error::Error(ErrorKind kind, const std::string& cause, int error_number)
    : std::runtime_error(concat(to_string(kind), ": ", cause)),
      kind_(kind),
      error_number_(error_number),
      cause_offset_(to_string(kind).size() + 2) {}

namespace {

std::string prefix(std::size_t index, std::string_view source_name) {
  // what() is a C string, so a name ends at its first zero.
  return source_name.empty() ? concat("source ", index, ": ")
                             : concat(source_name.substr(0, source_name.find('\0')), ": ");
}

}  // namespace

Error::Error(const Error& error, std::size_t index, std::string_view source_name)
    : std::runtime_error(prefix(index, source_name) + error.what()),
      kind_(error.kind_),
      error_number_(error.error_number_),
      index_(index),
      cause_offset_(prefix(index, source_name).size() + error.cause_offset_) {}

}  // namespace pixrush
