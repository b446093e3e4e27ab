// How finely the CPU engine splits a resize among its threads. The cost model uses this too.
#pragma once

namespace pixrush::ops::resize {

// Short bands waste work: neighbouring bands both run the horizontal pass on the rows that they
// share, and each band ends in a partial strip. Horizontal upscaling of grey rows uses no strips.
constexpr int min_band_rows(bool upscales_gray, bool upscales_vertically) {
  if (upscales_gray) {
    return 32;
  }
  return upscales_vertically ? 128 : 64;
}

}  // namespace pixrush::ops::resize
