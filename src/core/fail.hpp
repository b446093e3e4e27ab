// Making errors and warnings.
#pragma once

#include <new>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

#include "pixrush/error.hpp"

namespace pixrush {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, concat(parts...));
}

// Runs the work for one image and returns its error, so that a failure affects no other image.
template <class Work>
std::optional<Error> failure_of(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return Error(ErrorKind::out_of_memory, "the host has too little memory for this image");
  }
}

// Keeps only an image's first warning, since later problems often follow from the first.
inline void warn(std::string& warning, std::string_view text) {
  if (warning.empty()) {
    warning = text;
  }
}

}  // namespace pixrush
