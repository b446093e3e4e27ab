// Reading a source that its owner may be overwriting. Such a race may spoil that image but nothing
// else, so whatever decides a size or an index is copied first, and only the copy is checked and
// used.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace pixrush {

// Copies as much of the source as fits, and returns the copy.
inline Bytes snapshot(Bytes source, std::span<u8> buffer) {
  const size_t size = std::min(source.size(), buffer.size());
  std::copy_n(source.begin(), size, buffer.begin());
  // Without the fence, the compiler may read the source again in place of the copy.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  return buffer.first(size);
}

// Returns the source's first kSize bytes, padded with zeros if the source is shorter.
template <size_t kSize>
std::array<u8, kSize> snapshot(Bytes source) {
  std::array<u8, kSize> copy{};
  snapshot(source, copy);
  return copy;
}

// Checks the result of a library that parses the source itself, and so may find another image than
// was planned.
inline void check_unchanged(bool is_unchanged) {
  if (!is_unchanged) {
    fail(ErrorKind::malformed, "the file changed while it was being read");
  }
}

}  // namespace pixrush
