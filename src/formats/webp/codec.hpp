#pragma once

#include "codec/codec.hpp"

namespace pixrush::webp {

extern const codec::Codec kCodec;
extern const codec::Kind kKind;

// A build without libwebp does not define these two.
extern const codec::Encoding kEncoding;
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);

// The planner's estimate of the size of a photograph's lossy file.
constexpr double kFileBytesPerByte = 0.022;

}  // namespace pixrush::webp
