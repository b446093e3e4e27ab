// The height that a DNL marker after a file's first scan defines or redefines (T.81 B.2.5).
#pragma once

#include <optional>

#include "jpeg/parse/segments.hpp"

namespace pixrush::jpeg {

// Whether the last bytes of a file show a DNL marker. It tells whether the scan of a file that has
// just one is worth searching, and takes the same short time for a file of any size.
bool ends_like_dnl(Bytes file);

// Reads the DNL segment if that is what comes next, and returns its number of lines. Otherwise it
// reads nothing.
std::optional<int> read_dnl(SegmentReader& reader);

}  // namespace pixrush::jpeg
