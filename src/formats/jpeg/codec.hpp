#pragma once

#include "codec/codec.hpp"
#include "formats/jpeg/parse/header.hpp"

namespace pixrush::jpeg {

extern const codec::Codec kCodec;
extern const codec::Encoding kEncoding;

// Returns the header behind an image that this format's Decoder has made.
const Header& header_of(const codec::ParsedImage& image);

// The planner's estimates of the file size of a photograph.
constexpr double kLosslessBytesPerByte = 0.55;
double lossy_bytes_per_sample(int quality);
// `chroma_share` is the size of a chroma plane relative to that of the image.
inline double coded_samples(const ImageView& image, double chroma_share) {
  return image.channels < 3 ? pixels_in(image) : pixels_in(image) * (1 + 2 * chroma_share);
}

}  // namespace pixrush::jpeg
