// Gives the planner the state of the machine: its profile, whether CUDA has started, and which
// engines are present.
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
  const Runtime* runtime;  // The call's own runtime, or that of a borrowed GPU.
};

// This class is thread-safe. The argument `own` is the runtime that the dispatcher belongs to.
class Dispatcher {
 public:
  explicit Dispatcher(const ContextOptions& options) : options_(options) {}

  // Chooses the engines for a call under `automatic`. This may start CUDA.
  Assignment assign(const Runtime& own, const plan::PlanRequest& request);

  // The cached calibration is read when it is first needed.
  std::shared_ptr<const plan::Profile> profile(const Runtime& own);
  void adopt(const plan::Profile& profile);

  // Whether a call could use the GPU without waiting for CUDA to start.
  static bool has_started(const Runtime& own);
  // Returns the start-up time, less the time that earlier calls have lost by staying on the CPU.
  [[nodiscard]] double start_seconds_left(const plan::Profile& profile) const {
    return profile.start_up - forgone_seconds_;
  }
  // Returns `own` if it has a GPU, and otherwise the runtime of a borrowed GPU. Returns null if
  // there is no GPU, or none with enough memory to start. This may start CUDA.
  const Runtime* with_gpu(const Runtime& own);
  // Says why no GPU can be borrowed, or returns an empty string.
  [[nodiscard]] std::string borrowing_problem() const;
  // Returns null unless a GPU was borrowed.
  [[nodiscard]] const Runtime* borrowed() const { return borrowed_; }

 private:
  ContextOptions options_;
  std::mutex mutex_;
  std::shared_ptr<const plan::Profile> profile_;
  std::atomic<double> forgone_seconds_ = 0;
  std::mutex borrowing_;
  std::optional<Runtime> borrowed_runtime_;
  std::atomic<const Runtime*> borrowed_ = nullptr;
  std::string problem_;
  std::atomic<bool> found_none_ = false;  // This flag is set after `problem_`.
};

// Throws unless the context has what a named engine needs. Only a decode has `hardware`.
void require_engine(const Runtime& runtime, Engine engine, bool decodes);

// Runs `side` on a helper thread while this thread runs `main`. `main` gets a function to call once
// its work is on the GPU. If there is no helper, `side` runs in that function.
void run_concurrently(gpu::Resources& resources, CancelToken& cancel,
                      const std::function<void()>& side,
                      const std::function<void(const std::function<void()>&)>& main);

// Runs work() with the GPU current, and returns whether it succeeded. If the CPU `can_take_over`, a
// GPU that is out of memory or has failed is no error.
bool try_on_gpu(gpu::Resources& resources, bool can_take_over, const std::function<void()>& work);

}  // namespace pixrush
