#pragma once

#include "codec/codec.hpp"

namespace pixrush::gif {

extern const codec::Codec kCodec;
extern const codec::Kind kKind;

// A build without giflib does not define this.
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);

}  // namespace pixrush::gif
