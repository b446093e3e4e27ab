#pragma once

#include "codec/codec.hpp"

namespace pixrush::png {

extern const codec::Codec kCodec;
extern const codec::Encoding kEncoding;

// The planner's estimate of the file size of a photograph.
constexpr double kFileBytesPerByte = 0.38;

}  // namespace pixrush::png
