// How finely the work of one launch is divided. Measured on an H200.
#pragma once

#include <algorithm>
#include <bit>

#include "formats/jpeg/decode/job.hpp"

namespace pixrush::jpeg {

inline Tuning choose_tuning(size_t scan_bytes, size_t pixels, int multiprocessors) {
  // Fewer walkers leave multiprocessors idle. Longer walks gain nothing more, since by then the
  // run-up is a small share.
  constexpr size_t kWalkersPerMultiprocessor = 256;
  constexpr size_t kMaxLinesPerWalker = 4;
  // A thread block loads its tables once for all its tiles; at eight a warp, its tail costs 2%.
  constexpr size_t kTileWarpsPerMultiprocessor = 64;
  constexpr size_t kMaxTilesPerWarp = 4;

  const size_t lines = scan_bytes / kPieceBytes / kLinePieces / multiprocessors;
  const size_t tiles =
      pixels / kBlockSamples / kTileBlocksAcross / kTileBlocksDown / multiprocessors;
  Tuning tuning{};
  tuning.lines_per_walker =
      std::clamp<size_t>(std::bit_floor(lines / kWalkersPerMultiprocessor), 1, kMaxLinesPerWalker);
  tuning.tiles_per_warp =
      std::clamp<size_t>(tiles / kTileWarpsPerMultiprocessor, 1, kMaxTilesPerWarp);
  // On an idle GPU a longer run-up is free, and leaves less to repair, where one block works alone.
  tuning.run_up_lines = tuning.lines_per_walker == 1 ? 3 : 1;
  return tuning;
}

}  // namespace pixrush::jpeg
