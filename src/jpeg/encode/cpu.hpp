// The CPU engine's JPEG encoder: libjpeg-turbo.
#pragma once

#include <functional>
#include <vector>

#include "core/base.hpp"
#include "jpeg/libjpeg.hpp"
#include "pixrush/image.hpp"

namespace pixrush::jpeg {

// From 8-bit grey, RGB, BGR or CMYK in host memory. RGB becomes YCbCr at 4:2:0. `adjust` may change
// the library's settings before it starts.
std::vector<u8> encode_on_cpu(const ImageView& view, Mode mode, int quality,
                              const std::function<void(jpeg_compress_struct&)>& adjust = {});

}  // namespace pixrush::jpeg
