#pragma once

#include "codec/codec.hpp"

namespace pixrush::bmp {

extern const codec::Codec kCodec;

}  // namespace pixrush::bmp
