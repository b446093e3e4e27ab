// A context's sessions with the GPU's fixed-function decoder.
#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "formats/registry.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush {

// This class is thread-safe. Both methods need the context's GPU to be current.
class HardwareSessions {
 public:
  // Says why the GPU has no such decoder, if it has none. The first answer takes a moment.
  const std::optional<Error>& absence() {
    std::call_once(asked_, [this] { absence_ = failure_of([this] { borrow(); }); });
    return absence_;
  }

  // Each call in flight has a session of its own.
  std::shared_ptr<codec::HardwareSession> borrow() {
    const std::shared_ptr<Opened> opened = sessions_.borrow();
    return {opened, opened->session.get()};
  }

 private:
  // The GPU decodes one format in hardware.
  static std::unique_ptr<codec::HardwareSession> open() {
    for (const codec::Codec* codec : formats::codecs()) {
      if (codec->open_hardware != nullptr) {
        return codec->open_hardware();
      }
    }
    fail(ErrorKind::unsupported, "no format has a hardware decoder");
  }

  struct Opened {
    std::unique_ptr<codec::HardwareSession> session = open();
  };

  std::once_flag asked_;
  std::optional<Error> absence_;
  gpu::ObjectPool<Opened> sessions_;
};

}  // namespace pixrush
