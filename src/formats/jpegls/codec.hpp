#pragma once

#include "codec/codec.hpp"

namespace pixrush::jpegls {

extern const codec::Codec kCodec;

}  // namespace pixrush::jpegls
