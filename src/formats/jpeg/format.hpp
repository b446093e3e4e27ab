// Constants of the JPEG format (ITU-T T.81) that host code and kernels share.
#pragma once

#include "core/base.hpp"

namespace pixrush::jpeg {

// The colour space of a file's components.
enum class ColorSpace : u8 { gray, ycbcr, rgb, cmyk, ycck, unknown };

constexpr int kMaxComponents = 4;
constexpr int kMaxBlocksPerMcu = 10;  // T.81 B.2.3
constexpr int kBlockSide = 8;
constexpr int kBlockSamples = kBlockSide * kBlockSide;
constexpr int kMaxCodeBits = 16;
constexpr int kExtendedPrecision = 12;  // The only precision besides 8 that DCT frames allow.
// A Huffman-coded block takes at least one bit, and every sampling has at least half a sample for
// each pixel.
constexpr u64 kMaxPixelsPerByte = u64{kBlockSamples} * 8 * 2;

// The kinds of Huffman-coded scan. Progressive files use the `first` and `refinement` kinds.
enum class Coding : u8 { sequential, dc_first, dc_refinement, ac_first, ac_refinement, lossless };

// A scan's spectral selection (Ss to Se, in zig-zag order) and its point transform (Al), which is
// the number of low bits that it leaves out. A lossless sample counts as a block of one
// coefficient.
struct Band {
  u8 first = 0;
  u8 last = kBlockSamples - 1;
  u8 shift = 0;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 count() const { return last - first + 1; }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u64 mask() const {
    return ~u64{0} >> (kBlockSamples - count()) << first;
  }
};

namespace marker {
constexpr int kEndOfFile = -1;
constexpr int kTem = 0x01;
constexpr int kSof0 = 0xC0;
constexpr int kDht = 0xC4;
constexpr int kDac = 0xCC;
constexpr int kSof15 = 0xCF;
constexpr int kRst0 = 0xD0;
constexpr int kRst7 = 0xD7;
constexpr int kSoi = 0xD8;
constexpr int kEoi = 0xD9;
constexpr int kSos = 0xDA;
constexpr int kDqt = 0xDB;
constexpr int kDnl = 0xDC;
constexpr int kDri = 0xDD;
constexpr int kDhp = 0xDE;
constexpr int kApp0 = 0xE0;
constexpr int kApp15 = 0xEF;
constexpr int kSofJpegLs = 0xF7;
constexpr int kJpegLsParameters = 0xF8;
constexpr int kCom = 0xFE;

constexpr bool is_restart(int code) { return code >= kRst0 && code <= kRst7; }
constexpr bool is_metadata(int code) { return (code >= kApp0 && code <= kApp15) || code == kCom; }
constexpr bool starts_frame_header(int code) {
  return (code >= kSof0 && code <= kSof15 && code != kDht && code != kDac) || code == kSofJpegLs;
}
// T.81 table B.1 reserves these codes, or leaves them to private use. They do not occur in files.
constexpr bool is_reserved(int code) { return code >= kTem && code < kSof0; }
}  // namespace marker

// Converts an index in zig-zag order to an index in row-major order (T.81 figure A.6).
PIXRUSH_HOST_DEVICE constexpr int natural_index(int zigzag) {
  if (zigzag >= 36) {  // The order is symmetric about the block's centre.
    return kBlockSamples - 1 - natural_index(kBlockSamples - 1 - zigzag);
  }
  int diagonal = 0;
  while (zigzag > diagonal) {
    zigzag -= ++diagonal;
  }
  const int row = diagonal % 2 == 1 ? zigzag : diagonal - zigzag;
  return row * kBlockSide + diagonal - row;
}

}  // namespace pixrush::jpeg
