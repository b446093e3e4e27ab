#pragma once

#include "codec/codec.hpp"

namespace pixrush::jpeg2000 {

extern const codec::Codec kCodec;

// The size of a lossless file of a photograph, for each byte of its pixels.
constexpr double kFileBytesPerByte = 0.45;

// Only a build with OpenJPEG defines these.
std::shared_ptr<const codec::Decoder> make_decoder(const DecodeOptions& options);
extern const codec::Encoding kEncoding;

}  // namespace pixrush::jpeg2000
