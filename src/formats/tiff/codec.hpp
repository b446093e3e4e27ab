#pragma once

#include "codec/codec.hpp"

namespace pixrush::tiff {

extern const codec::Codec kCodec;

}  // namespace pixrush::tiff
