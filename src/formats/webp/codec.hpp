#pragma once

#include "codec/codec.hpp"

namespace pixrush::webp {

extern const codec::Codec kCodec;

}  // namespace pixrush::webp
