// The registry of formats. A new format is one more row.
#include <array>

#include "formats/avif/codec.hpp"
#include "formats/bmp/codec.hpp"
#include "formats/gif/codec.hpp"
#include "formats/jpeg/codec.hpp"
#include "formats/jpeg2000/codec.hpp"
#include "formats/jpegls/codec.hpp"
#include "formats/png/codec.hpp"
#include "formats/pnm/codec.hpp"
#include "formats/registry.hpp"
#include "formats/tiff/codec.hpp"
#include "formats/webp/codec.hpp"

namespace pixrush {

std::span<const codec::Codec* const> formats::codecs() {
  // JPEG-LS comes first, since its files have the signature of JPEG too.
  static constexpr std::array kCodecs = {
      &jpegls::kCodec,   &jpeg::kCodec, &png::kCodec, &webp::kCodec, &tiff::kCodec,
      &jpeg2000::kCodec, &avif::kCodec, &gif::kCodec, &bmp::kCodec,  &pnm::kCodec};
  return kCodecs;
}

}  // namespace pixrush
