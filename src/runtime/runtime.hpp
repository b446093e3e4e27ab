#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "formats/registry.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/resources.hpp"
#include "pixrush/options.hpp"
#include "runtime/submit_queue.hpp"

namespace pixrush {

// A context's sessions with the GPU's fixed-function decoder. This class is thread-safe. Both
// methods need the context's GPU to be current.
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

class Dispatcher;

// The state that a context shares with each of its calls. A copy may outlive the context.
struct Runtime {
  // `gpu` is -1 for a context without a GPU.
  Runtime(int gpu, int threads, const ContextOptions& options);

  [[nodiscard]] bool has_gpu() const { return resources->device >= 0; }
  [[nodiscard]] int threads() const {
    return static_cast<int>(resources->helpers.max_threads()) + 1;
  }
  // Whether `automatic` has anything to choose from.
  [[nodiscard]] bool may_use_gpu() const { return has_gpu() || may_borrow_gpu; }

  std::shared_ptr<gpu::Resources> resources;
  std::shared_ptr<SubmitQueue> submit_queue = std::make_shared<SubmitQueue>();
  std::shared_ptr<HardwareSessions> hardware = std::make_shared<HardwareSessions>();
  std::shared_ptr<Dispatcher> dispatcher;
  Limits limits;
  bool may_borrow_gpu;
};

}  // namespace pixrush
