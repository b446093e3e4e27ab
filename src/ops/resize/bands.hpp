// How finely the CPU engine cuts a resize among its threads, which the planner must know too.
#pragma once

namespace pixrush::ops::resize {

// Neighbours both mix the rows between them across, and each ends in a strip that is not full.
// There are no strips where it `widens`: mixes grey rows to longer ones.
constexpr int min_band_rows(bool widens, bool gains_rows) {
  if (widens) {
    return 32;
  }
  return gains_rows ? 128 : 64;
}

}  // namespace pixrush::ops::resize
