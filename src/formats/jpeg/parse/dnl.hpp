// The height that a DNL marker after a file's first scan defines or redefines (T.81 B.2.5).
#pragma once

#include <algorithm>
#include <optional>

#include "formats/jpeg/parse/segments.hpp"

namespace pixrush::jpeg {

// Most files end with their EOI marker, and then only this many bytes are searched for DNL.
constexpr size_t kBytesBeforeEndMarker = 64;

// Returns whether the last bytes of a file contain a DNL marker, which makes a single-scan file
// worth searching. The time does not depend on the size of the file.
bool has_dnl_near_end(Bytes file);

// Starts to load the bytes that has_dnl_near_end() reads, so that parsing the headers hides the
// wait.
inline void prefetch_end(Bytes file) {
  __builtin_prefetch(file.last(std::min(file.size(), kBytesBeforeEndMarker)).data());
}

// Reads a DNL segment and returns its number of lines. Reads nothing if other bytes come next.
std::optional<int> read_dnl(SegmentReader& reader);

}  // namespace pixrush::jpeg
