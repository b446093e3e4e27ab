#pragma once

#include "codec/codec.hpp"

namespace pixrush::pnm {

extern const codec::Codec kCodec;

}  // namespace pixrush::pnm
