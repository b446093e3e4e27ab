// The height that a DNL marker after a file's first scan defines or redefines (T.81 B.2.5).
#pragma once

#include <algorithm>
#include <optional>

#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg {

// Most files end with their end marker, and then only this many bytes are searched for a DNL
// marker.
constexpr size_t kBytesBeforeEndMarker = 64;

// Whether the last bytes of a file show a DNL marker. It tells whether the scan of a file that has
// just one is worth searching, and takes the same short time for a file of any size.
bool ends_like_dnl(Bytes file);

// Starts to load the bytes that ends_like_dnl() reads, so that parsing the headers hides the wait.
inline void prefetch_end(Bytes file) {
  __builtin_prefetch(file.last(std::min(file.size(), kBytesBeforeEndMarker)).data());
}

// Reads the DNL segment if that is what comes next, and returns its number of lines. Otherwise it
// reads nothing.
std::optional<int> read_dnl(SegmentReader& reader);

}  // namespace pixrush::jpeg
