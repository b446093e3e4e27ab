// Decodes and encodes bare codestreams with OpenJPEG.
#pragma once

#include <functional>
#include <memory>

#include "core/cancel_token.hpp"
#include "formats/jpeg2000/interleave.hpp"

namespace pixrush::jpeg2000 {

struct DecodedComponents {
  std::vector<Plane> planes;
  std::shared_ptr<const void> owner;
};

// Decodes a rectangle of the reference grid, from a codestream without its end marker. With
// `partial`, OpenJPEG takes what it can of cut data.
DecodedComponents decode_components(Bytes codestream, const Grid& grid, Interval x, Interval y,
                                    bool partial, CancelToken& cancel);

struct LosslessImage {
  int width = 0;
  int height = 0;
  int components = 0;
  Depth depth;
  bool is_rgb = false;
};

// Appends a codestream to `file`. `fill` is called with each component's index and packed samples.
void encode_components(const LosslessImage& image, const std::function<void(int, int*)>& fill,
                       std::vector<u8>& file);

}  // namespace pixrush::jpeg2000
