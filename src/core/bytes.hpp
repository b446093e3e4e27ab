// Reading the fields of file formats.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "core/base.hpp"

namespace pixrush {

using Bytes = std::span<const u8>;

inline u32 big_endian_16(Bytes bytes, size_t at) { return u32{bytes[at]} << 8 | bytes[at + 1]; }

inline u32 big_endian_32(Bytes bytes, size_t at) {
  return big_endian_16(bytes, at) << 16 | big_endian_16(bytes, at + 2);
}

inline std::array<u8, 4> big_endian_bytes(u32 value) {
  return {static_cast<u8>(value >> 24), static_cast<u8>(value >> 16), static_cast<u8>(value >> 8),
          static_cast<u8>(value)};
}

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const u8*>(text.data()), text.size()};
}

}  // namespace pixrush
