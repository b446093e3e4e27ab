// The decoders and encoders that `pixrush bench FOLDER` compares.
#pragma once

#include <functional>
#include <memory>

#include "bench/codecs/workload.hpp"
#include "bench/measure/implementation.hpp"

namespace pixrush::bench {

// One thread keeps `in_flight` calls in flight. On the CPU engine the pixels stay on the host.
std::unique_ptr<Implementation> make_pixrush_decoder(const DecodeWorkload& workload, Engine engine,
                                                     size_t in_flight);
std::unique_ptr<Implementation> make_pixrush_encoder(const EncodeWorkload& workload,
                                                     size_t in_flight);

std::unique_ptr<Implementation> make_libjpeg_decoder(const DecodeWorkload& workload, int threads);

enum class NvjpegBackend { hardware, cuda, lossless };
std::unique_ptr<Implementation> make_nvjpeg_decoder(const DecodeWorkload& workload,
                                                    NvjpegBackend backend, int threads);

using ImplementationFactory = std::function<std::unique_ptr<Implementation>(int threads)>;
// The encoders from one factory share their buffers, so only one of them may run at a time.
ImplementationFactory nvjpeg_encoder_factory(const EncodeWorkload& workload);

}  // namespace pixrush::bench
