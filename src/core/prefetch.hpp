// Asks the processor for memory that it would otherwise wait for, one line of its cache at a time.
#pragma once

#include <cstddef>

namespace pixrush {

inline void prefetch_bytes(const void* first, std::size_t bytes) {
  constexpr std::size_t kLineBytes = 64;
  for (std::size_t at = 0; at < bytes; at += kLineBytes) {
    __builtin_prefetch(static_cast<const char*>(first) + at);
  }
  __builtin_prefetch(static_cast<const char*>(first) + bytes - 1);
}

template <class T>
void prefetch_object(const T& object) {
  prefetch_bytes(&object, sizeof object);
}

}  // namespace pixrush
