#pragma once

#include "codec/codec.hpp"

namespace pixrush::avif {

extern const codec::Codec kCodec;

}  // namespace pixrush::avif
