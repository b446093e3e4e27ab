// Wraps nvJPEG, which is opened at run time.
#pragma once

#include <nvjpeg.h>

#include <memory>

#include "core/shared_library.hpp"

// Looks up nvJPEG's function of that name. Only a macro can give both its name and its type.
#define PIXRUSH_NVJPEG(name)                                                \
  [] {                                                                      \
    static auto* const function =                                           \
        ::pixrush::find_function<decltype(name)>("libnvjpeg.so.13", #name); \
    return function;                                                        \
  }()

namespace pixrush::jpeg::hardware {

inline void check(nvjpegStatus_t status, const char* action) {
  if (status != NVJPEG_STATUS_SUCCESS) {
    fail(ErrorKind::unsupported, "nvJPEG cannot ", action, " (status ", static_cast<int>(status),
         ")");
  }
}

template <class T>
using NvjpegOwner = std::unique_ptr<T, nvjpegStatus_t (*)(T*)>;

// Takes ownership of the handle that create(&handle) makes.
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

inline NvjpegOwner<nvjpegJpegState> make_state(nvjpegHandle_t handle) {
  return own(PIXRUSH_NVJPEG(nvjpegJpegStateDestroy), "create a state",
             [&](nvjpegJpegState_t* state) {
               return PIXRUSH_NVJPEG(nvjpegJpegStateCreate)(handle, state);
             });
}

}  // namespace pixrush::jpeg::hardware
