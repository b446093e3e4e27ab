// The registry of formats. A new format is one more row.
#include <array>

#include "formats/jpeg/codec.hpp"
#include "formats/png/codec.hpp"
#include "formats/registry.hpp"

namespace pixrush {

std::span<const codec::Codec* const> formats::codecs() {
  static constexpr std::array kCodecs = {&jpeg::kCodec, &png::kCodec};
  return kCodecs;
}

}  // namespace pixrush
