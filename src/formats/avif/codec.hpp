#pragma once

#include "codec/codec.hpp"

namespace pixrush::avif {

extern const codec::Codec kCodec;
extern const codec::Kind kKind;

// A build without libavif does not define this.
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);

}  // namespace pixrush::avif
