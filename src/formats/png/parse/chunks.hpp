// A chunk here is all of its bytes: length, type, content and CRC.
#pragma once

#include <zlib.h>
#include <algorithm>
#include <string_view>

#include "core/bytes.hpp"
#include "core/snapshot.hpp"
#include "formats/png/format.hpp"

namespace pixrush::png {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1A\n";

// The one that `rest` starts with. It is empty unless that is whole.
inline Bytes first_chunk(Bytes rest) {
  if (rest.size() < kChunkFrameBytes) {
    return {};
  }
  const size_t length = big_endian_32(snapshot<4>(rest), 0);
  return length > rest.size() - kChunkFrameBytes ? Bytes() : rest.first(length + kChunkFrameBytes);
}

inline std::array<u8, 4> type_of(Bytes chunk) { return snapshot<4>(chunk.subspan(4)); }

inline bool is_valid_type(std::string_view type) {
  return std::ranges::all_of(type, [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
}

inline bool is_ancillary(std::string_view type) { return (type[0] & 0x20) != 0; }

inline Bytes content_of(Bytes chunk) {
  return chunk.subspan(kChunkHeaderBytes, chunk.size() - kChunkFrameBytes);
}

inline bool has_true_crc(Bytes chunk) {
  const Bytes checked = chunk.subspan(4, chunk.size() - 8);
  return crc32_z(0, checked.data(), checked.size()) == big_endian_32(chunk, chunk.size() - 4);
}

}  // namespace pixrush::png
