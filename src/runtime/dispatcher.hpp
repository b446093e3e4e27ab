// Puts the planner's choices into effect: it knows the machine's profile, whether CUDA has started,
// and which engines are there.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "core/cancel_token.hpp"
#include "plan/choose.hpp"
#include "runtime/runtime.hpp"

namespace pixrush {

struct Assignment {
  plan::Choice choice;
  const Runtime* runtime;  // To work with: the call's own, or those of a borrowed GPU.
};

// Thread-safe. Its functions take the services that it belongs to.
class Dispatcher {
 public:
  explicit Dispatcher(const ContextOptions& options) : options_(options) {}

  // For a call under `automatic`. It may start CUDA.
  Assignment assign(const Runtime& own, const plan::PlanRequest& request);

  // The cached calibration is read when it is first needed.
  std::shared_ptr<const plan::Profile> profile(const Runtime& own);
  void adopt(const plan::Profile& profile);

  // Whether a call could use the GPU without waiting for CUDA to start.
  static bool has_started(const Runtime& own);
  // What is left of the start-up's time, once the calls that did without the GPU have paid theirs.
  [[nodiscard]] double start_seconds_left(const plan::Profile& profile) const {
    return profile.start_up - forgone_seconds_;
  }
  // The context's own, or a borrowed GPU's. Null if there is none, or none with room to start. It
  // may start CUDA.
  const Runtime* with_gpu(const Runtime& own);
  // Why there turned out to be none to borrow, or empty.
  [[nodiscard]] std::string borrowing_problem() const;
  // Null unless a GPU was borrowed.
  [[nodiscard]] const Runtime* borrowed() const { return borrowed_; }

 private:
  ContextOptions options_;
  std::mutex mutex_;
  std::shared_ptr<const plan::Profile> profile_;
  std::atomic<double> forgone_seconds_ = 0;
  std::mutex borrowing_;
  std::optional<Runtime> lender_;
  std::atomic<const Runtime*> borrowed_ = nullptr;
  std::string problem_;
  std::atomic<bool> found_none_ = false;  // It is set after the problem.
};

// Throws unless the context has what a named engine needs. Only a decode has `hardware`.
void require_engine(const Runtime& runtime, Engine engine, bool decodes);

// Runs `side` on a helper while this thread runs `main`. That is given a function to call once its
// work is on the GPU, where `side` runs if there is no helper.
void run_concurrently(gpu::Resources& resources, CancelToken& cancel,
                      const std::function<void()>& side,
                      const std::function<void(const std::function<void()>&)>& main);

// Runs work() with the GPU current, and returns whether it did. If the CPU `can_take_over`, a GPU
// that has no room or does not work is no error.
bool try_on_gpu(gpu::Resources& resources, bool can_take_over, const std::function<void()>& work);

}  // namespace pixrush
