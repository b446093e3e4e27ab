// Facts of the JPEG format (ITU-T T.81) that host code and kernels share.
#pragma once

#include "core/base.hpp"

namespace pixrush::jpeg {

// What a file's components hold.
enum class ColorSpace : u8 { gray, ycbcr, rgb, cmyk, ycck, unknown };

constexpr int kMaxComponents = 4;
constexpr int kMaxBlocksPerMcu = 10;  // T.81 B.2.3
constexpr int kBlockSide = 8;
constexpr int kBlockSamples = kBlockSide * kBlockSide;
constexpr int kMaxCodeBits = 16;

}  // namespace pixrush::jpeg
