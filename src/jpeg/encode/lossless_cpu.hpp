// The CPU engine's lossless JPEG encoder, since libjpeg-turbo has one only from version 3.
#pragma once

#include <vector>

#include "core/interruption.hpp"
#include "jpeg/encode/settings.hpp"

namespace pixrush::jpeg::encoder {

std::vector<u8> encode_lossless(const Original& original, const Settings& settings,
                                const Metadata& metadata, Interruption& interruption);

}  // namespace pixrush::jpeg::encoder
