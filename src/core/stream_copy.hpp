#pragma once

#include <algorithm>
#include <cstring>

#include "core/base.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace pixrush {

// A memcpy for bytes that this processor will not read again. On x86 its non-temporal stores save
// fetching the cache lines that it overwrites: with eight threads, 5.1 GB/s each against 3.0.
// Other threads and the GPU are sure to see the bytes only after this thread's stream_fence().
inline void stream_copy(void* destination, const void* source, size_t bytes) {
  auto* to = static_cast<u8*>(destination);
  const auto* from = static_cast<const u8*>(source);
  size_t at = 0;
#ifdef __SSE2__
  constexpr size_t kLineBytes = 64;
  // The hardware prefetcher stops at the end of a page.
  constexpr size_t kAheadBytes = 4096;
  at = std::min(bytes, (0 - reinterpret_cast<size_t>(to)) % kLineBytes);
  std::memcpy(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) {
    __builtin_prefetch(from + std::min(at + kAheadBytes, bytes), 0, 2);
    for (size_t i = at; i < at + kLineBytes; i += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i)));
    }
  }
#endif
  std::memcpy(to + at, from + at, bytes - at);
}

// Waits for the stores of stream_copy(), which takes longer than copying a small file.
inline void stream_fence() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace pixrush
