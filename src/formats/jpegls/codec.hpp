#pragma once

#include "codec/codec.hpp"

namespace pixrush::jpegls {

extern const codec::Codec kCodec;

// Only a build with CharLS defines this.
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);

}  // namespace pixrush::jpegls
