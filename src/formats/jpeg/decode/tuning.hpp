// Chooses how finely the work of one launch is divided. The numbers were measured on an H100.
#pragma once

#include <algorithm>
#include <bit>

#include "formats/jpeg/decode/job.hpp"

namespace pixrush::jpeg {

// `lines` is the data for each multiprocessor. The fewer there are, the more threads can guess
// before they slow each other down.
inline Speculation choose_speculation(size_t lines) {
  struct Step {
    size_t max_lines;
    Speculation speculation;
  };
  constexpr Step kSteps[] = {
      {4, {1, 12}}, {50, {2, 6}}, {100, {2, 3}}, {300, {4, 3}}, {900, {4, 1}}};
  for (const Step& step : kSteps) {
    if (lines < step.max_lines) {
      return step.speculation;
    }
  }
  // A larger batch takes too long with even one guess, which parses the data about five times.
  // Runs longer than these gain nothing, since the warm-up is already a small share of the work.
  return {4 * kLineSubsequences, 0};
}

inline Tuning choose_tuning(size_t scan_bytes, size_t pixels, int multiprocessors) {
  // A thread block loads its tables once for all its tiles. Eight tiles a warp lose 2% in the tail.
  constexpr size_t kTileWarpsPerMultiprocessor = 64;
  constexpr size_t kMaxTilesPerWarp = 4;
  // Overlapping saves about 12 microseconds, but the waiting blocks slow other streams down.
  constexpr size_t kMaxOverlappingLines = 64;

  const size_t lines = scan_bytes / kSubsequenceBytes / kLineSubsequences / multiprocessors;
  const size_t tiles =
      pixels / kBlockSamples / kTileBlocksAcross / kTileBlocksDown / multiprocessors;
  return {.speculation = choose_speculation(lines),
          .tiles_per_warp = static_cast<u32>(
              std::clamp<size_t>(tiles / kTileWarpsPerMultiprocessor, 1, kMaxTilesPerWarp)),
          .launches_overlap = lines < kMaxOverlappingLines};
}

}  // namespace pixrush::jpeg
