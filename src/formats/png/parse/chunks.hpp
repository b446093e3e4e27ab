// Reads PNG's chunks. A chunk here is all of its bytes: length, type, content and CRC.
#pragma once

#include <zlib.h>
#include <algorithm>
#include <string_view>

#include "core/bytes.hpp"
#include "core/snapshot.hpp"
#include "formats/png/format.hpp"

namespace pixrush::png {

constexpr std::string_view kSignature = "\x89PNG\r\n\x1A\n";
constexpr size_t kIhdrBytes = 13;  // The size of IHDR's content.
// IHDR's colour types for 1 to 4 channels without a palette: grey, grey with alpha, RGB and RGBA.
constexpr std::array<u8, 4> kColorTypes = {0, 4, 2, 6};

// Returns the chunk that `unread` starts with, or an empty span if that chunk is incomplete.
inline Bytes first_chunk(Bytes unread) {
  if (unread.size() < kChunkOverheadBytes) {
    return {};
  }
  const size_t length = big_endian_32(snapshot<4>(unread), 0);
  return length > unread.size() - kChunkOverheadBytes ? Bytes()
                                                      : unread.first(length + kChunkOverheadBytes);
}

inline std::array<u8, 4> type_of(Bytes chunk) { return snapshot<4>(chunk.subspan(4)); }

inline bool is_valid_type(std::string_view type) {
  return std::ranges::all_of(type, [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; });
}

inline bool is_ancillary(std::string_view type) { return (type[0] & 0x20) != 0; }

inline Bytes content_of(Bytes chunk) {
  return chunk.subspan(kChunkHeaderBytes, chunk.size() - kChunkOverheadBytes);
}

inline bool has_valid_crc(Bytes chunk) {
  const Bytes checked = chunk.subspan(4, chunk.size() - 8);
  return crc32_z(0, checked.data(), checked.size()) == big_endian_32(chunk, chunk.size() - 4);
}

// Returns the file's CgBI chunk, or an empty span for a standard PNG. CgBI is Apple's variant of
// PNG, which Xcode writes into apps for iOS. A CgBI chunk comes before IHDR, the pixel data is raw
// deflate, blue comes before red, and the colours are premultiplied by alpha.
inline Bytes cgbi_chunk_of(Bytes file) {
  const Bytes chunk = first_chunk(file.subspan(kSignature.size()));
  return !chunk.empty() && as_text(type_of(chunk)) == "CgBI" ? chunk : Bytes();
}

}  // namespace pixrush::png
