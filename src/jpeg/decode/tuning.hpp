// How finely the work of one launch is divided.
#pragma once

#include <algorithm>
#include <bit>

#include "core/knob.hpp"
#include "jpeg/decode/job.hpp"

namespace pixrush::jpeg {

inline Tuning choose_tuning(size_t scan_bytes, size_t pixels, int multiprocessors) {
  const size_t walkers_wanted = knob("WALKERS", 256) * static_cast<size_t>(multiprocessors);
  const auto pieces = static_cast<u32>(std::clamp<size_t>(std::bit_floor(scan_bytes / kPieceBytes / walkers_wanted), knob("KMIN", 2), knob("KMAX", 16)));
  const size_t tiles = pixels / (kTileBlocksAcross * kTileBlocksDown * kBlockSamples);
  const auto tiles_per_warp = static_cast<u32>(std::clamp<size_t>(tiles / (64 * multiprocessors), 1, knob("TILES", 4)));
  return {pieces, static_cast<u32>(knob("RUNUP", pieces >= 8 ? 4 : 8)), tiles_per_warp};
}

}  // namespace pixrush::jpeg
