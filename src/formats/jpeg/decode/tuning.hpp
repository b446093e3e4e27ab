// Chooses how finely the work of one launch is divided. The numbers were measured on an H200.
#pragma once

#include <algorithm>
#include <bit>

#include "formats/jpeg/decode/job.hpp"

namespace pixrush::jpeg {

inline Tuning choose_tuning(size_t scan_bytes, size_t pixels, int multiprocessors) {
  // Fewer threads leave multiprocessors idle. More lines for each thread gain nothing, since by
  // then the warm-up is a small share of the work.
  constexpr size_t kThreadsPerMultiprocessor = 256;
  constexpr size_t kMaxLinesPerThread = 4;
  // A thread block loads its tables once for all its tiles. Eight tiles a warp lose 2% in the tail.
  constexpr size_t kTileWarpsPerMultiprocessor = 64;
  constexpr size_t kMaxTilesPerWarp = 4;

  const size_t lines = scan_bytes / kSubsequenceBytes / kLineSubsequences / multiprocessors;
  const size_t tiles =
      pixels / kBlockSamples / kTileBlocksAcross / kTileBlocksDown / multiprocessors;
  Tuning tuning{};
  tuning.lines_per_thread =
      std::clamp<size_t>(std::bit_floor(lines / kThreadsPerMultiprocessor), 1, kMaxLinesPerThread);
  tuning.tiles_per_warp =
      std::clamp<size_t>(tiles / kTileWarpsPerMultiprocessor, 1, kMaxTilesPerWarp);
  // On an idle GPU a longer warm-up is free. It leaves less to resynchronize(), in which one thread
  // block works alone.
  tuning.warm_up_lines = tuning.lines_per_thread == 1 ? 3 : 1;
  return tuning;
}

}  // namespace pixrush::jpeg
