#pragma once

#include "codec/codec.hpp"

namespace pixrush::jpeg2000 {

extern const codec::Codec kCodec;

}  // namespace pixrush::jpeg2000
