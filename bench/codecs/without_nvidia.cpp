// A build without NVIDIA's headers links these functions in place of nvJPEG's implementations.
#include "bench/codecs/implementations.hpp"
#include "core/fail.hpp"

namespace pixrush::bench {

std::unique_ptr<Implementation> make_nvjpeg_decoder(const DecodeWorkload& /*workload*/,
                                                    NvjpegBackend /*backend*/, int /*threads*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

ImplementationFactory nvjpeg_encoder_factory(const EncodeWorkload& /*workload*/) {
  fail(ErrorKind::unsupported, "this pixrush was built without nvjpeg.h");
}

}  // namespace pixrush::bench
