// The CPU engine's JPEG encoder, which uses libjpeg-turbo for all but lossless files.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg {

// Encodes an image that passed check_encodable(), from host memory with any strides.
std::vector<u8> encode_on_cpu(const SourceImage& source, const Settings& settings,
                              const Metadata& metadata, CancelToken& cancel);

// libjpeg-turbo has a lossless encoder only from release 3 on.
namespace encoder {
std::vector<u8> encode_lossless(const SourceImage& source, const Settings& settings,
                                const Metadata& metadata, CancelToken& cancel);
}  // namespace encoder

}  // namespace pixrush::jpeg
