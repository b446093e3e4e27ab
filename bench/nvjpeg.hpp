// nvJPEG, which is opened at run time.
#pragma once

#include <nvjpeg.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "bench/shared_library.hpp"
#include "bench/workload.hpp"
#include "gpu/stream.hpp"

// The function of that name. Only a macro can give both its name and its type.
#define PIXRUSH_NVJPEG(name)                                                       \
  [] {                                                                             \
    static auto* const function =                                                  \
        ::pixrush::bench::find_function<decltype(name)>("libnvjpeg.so.13", #name); \
    return function;                                                               \
  }()

namespace pixrush::bench {

inline void check(nvjpegStatus_t status, const char* action) {
  if (status != NVJPEG_STATUS_SUCCESS) {
    fail(ErrorKind::unsupported, "nvJPEG cannot ", action, " (status ", static_cast<int>(status),
         ")");
  }
}

// nvJPEG's pixels are its own, so this asks only that they show the right picture.
inline void check_close(Bytes actual, Bytes expected) {
  constexpr size_t kMostMeanDifference = 8;
  size_t difference = 0;
  for (size_t at = 0; at < std::min(actual.size(), expected.size()); ++at) {
    difference += std::abs(actual[at] - expected[at]);
  }
  if (actual.size() != expected.size() || difference > kMostMeanDifference * actual.size()) {
    fail(ErrorKind::unsupported, "nvJPEG's result is not the picture");
  }
}

// The same for pixels on the GPU, once the lane's work is done.
inline void check_close(const u8* on_gpu, gpu::Lane& lane, const Image& expected) {
  std::vector<u8> actual(expected.view().packed_bytes());
  const gpu::Copy download{actual.data(), on_gpu, actual.size()};
  gpu::driver::copy({&download, 1}, lane.stream());
  lane.drain();
  check_close(actual, samples_of(expected));
}

template <class T>
using NvjpegOwner = std::unique_ptr<T, nvjpegStatus_t (*)(T*)>;

// What create(&handle) makes.
template <class T, class Create>
NvjpegOwner<T> own(nvjpegStatus_t (*destroy)(T*), const char* action, const Create& create) {
  T* handle = nullptr;
  check(create(&handle), action);
  return {handle, destroy};
}

inline NvjpegOwner<nvjpegHandle> start_nvjpeg(nvjpegBackend_t back_end) {
  return own(PIXRUSH_NVJPEG(nvjpegDestroy), "start this back end", [&](nvjpegHandle_t* handle) {
    return PIXRUSH_NVJPEG(nvjpegCreateEx)(back_end, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, handle);
  });
}

}  // namespace pixrush::bench
