#pragma once

#include "codec/codec.hpp"

namespace pixrush::gif {

extern const codec::Codec kCodec;

}  // namespace pixrush::gif
