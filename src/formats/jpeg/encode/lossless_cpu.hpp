// The CPU engine's lossless JPEG encoder, since libjpeg-turbo has one only from version 3.
#pragma once

#include <vector>

#include "core/cancel_token.hpp"
#include "formats/jpeg/encode/settings.hpp"

namespace pixrush::jpeg::encoder {

std::vector<u8> encode_lossless(const Original& original, const Settings& settings,
                                const Metadata& metadata, CancelToken& cancel);

}  // namespace pixrush::jpeg::encoder
