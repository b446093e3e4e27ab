// Helpers for the implementations that use nvJPEG.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "bench/codecs/workload.hpp"
#include "formats/jpeg/hardware/nvjpeg.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush::bench {

using jpeg::hardware::check;
using jpeg::hardware::make_state;
using jpeg::hardware::NvjpegOwner;
using jpeg::hardware::own;
using jpeg::hardware::start_nvjpeg;

// nvJPEG is not exact, so this only checks that its pixels show the right picture.
inline void check_close(Bytes actual, Bytes expected) {
  constexpr size_t kMaxMeanDifference = 8;
  size_t difference = 0;
  for (size_t at = 0; at < std::min(actual.size(), expected.size()); ++at) {
    difference += std::abs(actual[at] - expected[at]);
  }
  if (actual.size() != expected.size() || difference > kMaxMeanDifference * actual.size()) {
    fail(ErrorKind::unsupported, "nvJPEG's result is not the picture");
  }
}

// Checks pixels on the GPU, after the stream's work is done.
inline void check_close(const u8* on_gpu, gpu::OwnedStream& owned_stream, const Image& expected) {
  std::vector<u8> actual(expected.view().packed_bytes());
  const gpu::Copy download{actual.data(), on_gpu, actual.size()};
  gpu::driver::copy({&download, 1}, owned_stream.get());
  owned_stream.drain();
  check_close(actual, samples_of(expected));
}

}  // namespace pixrush::bench
