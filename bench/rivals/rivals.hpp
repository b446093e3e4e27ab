// The JPEG rivals that only the standard cases use.
#pragma once

#include "bench/codecs/implementations.hpp"

namespace pixrush::bench {

// The workload must have batches of one file.
std::unique_ptr<Implementation> make_libjpeg3_decoder(const DecodeWorkload& workload);

std::unique_ptr<Implementation> make_nvjpeg_decoupled(const DecodeWorkload& workload, int threads);

// Decodes a file to RGB and encodes it again, a few rows at a time so that they stay in the cache.
std::vector<u8> transcode_with_libjpeg(Bytes file, int quality);

}  // namespace pixrush::bench
