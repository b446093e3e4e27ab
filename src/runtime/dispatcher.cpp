#include "runtime/dispatcher.hpp"

#include "core/task_group.hpp"
#include "gpu/driver/devices.hpp"
#include "runtime/profile_cache.hpp"
#include "runtime/storage.hpp"

namespace pixrush {
namespace {

// Prefers a GPU on which CUDA has started: using it costs no more memory, and the thread of a
// submitted call has no current GPU.
int gpu_to_borrow() {
  const int current = gpu::require_gpu(Device::cuda());
  const u64 started = gpu::driver::started_gpus();
  return started == 0 || (started >> current & 1) != 0 ? current
                                                       : static_cast<int>(lowest_bit(started));
}

}  // namespace

// There is one helper fewer than `threads`, since the calling thread works too.
Runtime::Runtime(int gpu, int threads, const ContextOptions& options)
    : resources(std::make_shared<gpu::Resources>(gpu, options.workspace_bytes, threads - 1)),
      dispatcher(std::make_shared<Dispatcher>(options)),
      limits(options.limits),
      may_borrow_gpu(options.borrow_gpu && options.device == Device::cpu() &&
                     gpu::driver::may_have_gpu()) {}

Assignment Dispatcher::assign(const Runtime& own, const plan::PlanRequest& request) {
  const std::shared_ptr<const plan::Profile> rates = profile(own);
  const bool has_gpu = borrowing_problem().empty();
  EngineSet present;
  for (const plan::EngineModel& model : plan::engine_models()) {
    present.set(model.engine, has_gpu);
  }
  plan::Choice choice = plan::choose(request, present, *rates);
  // A call that stays on the CPU does not query the driver.
  if (choice.uses_gpu() && !has_started(own)) {
    choice = plan::choose_before_start(request, present, *rates, start_seconds_left(*rates));
    forgone_seconds_ += choice.forgone_seconds;
  }
  if (!choice.uses_gpu()) {
    return {std::move(choice), &own};
  }
  const Runtime* runtime = with_gpu(own);
  if (runtime == nullptr) {
    return {plan::choose_named(request, Engine::cpu, *rates), &own};
  }
  if (choice.uses(Engine::hardware)) {
    const gpu::DeviceScope scope(runtime->resources->device);
    present.set(Engine::hardware, !runtime->hardware->absence());
    choice = plan::choose(request, present, *rates);
  }
  return {std::move(choice), runtime};
}

std::shared_ptr<const plan::Profile> Dispatcher::profile(const Runtime& own) {
  const std::lock_guard lock(mutex_);
  if (!profile_) {
    profile_ = std::make_shared<plan::Profile>(load_profile(own.resources->gpu_name));
  }
  return profile_;
}

void Dispatcher::adopt(const plan::Profile& profile) {
  const std::lock_guard lock(mutex_);
  profile_ = std::make_shared<plan::Profile>(profile);
}

bool Dispatcher::has_started(const Runtime& own) {
  if (own.has_gpu()) {
    return own.resources->is_cuda_started();
  }
  return own.dispatcher->borrowed() != nullptr || gpu::driver::started_gpus() != 0;
}

std::string Dispatcher::borrowing_problem() const {
  if (const Runtime* lender = borrowed(); lender != nullptr && lender->resources->has_failed) {
    return "the GPU has failed at earlier work";
  }
  return found_none_ ? problem_ : "";
}

const Runtime* Dispatcher::with_gpu(const Runtime& own) {
  if (own.has_gpu() || !own.may_borrow_gpu) {
    return own.has_gpu() ? &own : nullptr;
  }
  const std::lock_guard lock(borrowing_);
  if (borrowed() != nullptr || found_none_) {
    return borrowed_;
  }
  const std::optional<Error> failure = failure_of([&] {
    const int gpu = gpu_to_borrow();
    const gpu::DeviceScope start(gpu);
    options_.device = Device::cuda(gpu);
    borrowed_ = &borrowed_runtime_.emplace(gpu, own.threads(), options_);
  });
  if (failure && failure->kind() == ErrorKind::out_of_memory) {
    // The GPU may have free memory later, but each attempt costs another start-up.
    forgone_seconds_ = 0;
  } else if (failure) {
    problem_ = failure->cause();
    found_none_ = true;
  }
  return borrowed_;
}

void require_engine(const Runtime& runtime, Engine engine, bool decodes) {
  if (engine == Engine::hardware && !decodes) {
    fail(ErrorKind::unsupported, "the hardware engine only decodes");
  }
  if (engine == Engine::automatic || !plan::model_of(engine).needs_gpu) {
    return;
  }
  const int gpu = detail::resolve(Device::cuda(), *runtime.resources).index();
  if (engine == Engine::hardware || !runtime.resources->is_cuda_started()) {
    const gpu::DeviceScope scope(gpu);  // This starts CUDA.
    if (const auto absence =
            engine == Engine::hardware ? runtime.hardware->absence() : std::nullopt) {
      fail(absence->kind(), "the hardware engine is absent: ", absence->cause());
    }
  }
}

bool try_on_gpu(gpu::Resources& resources, bool can_take_over, const std::function<void()>& work) {
  using enum ErrorKind;
  try {
    const gpu::DeviceScope scope(resources.device);
    work();
    return true;
  } catch (const Error& error) {
    const ErrorKind kind = error.kind();
    if (!can_take_over || (kind != out_of_memory && kind != too_large && kind != device)) {
      throw;
    }
    // The GPU keeps working after most errors, but a sticky error fails every later call.
    const auto probe = [&] {
      const gpu::DeviceScope scope(resources.device);
      resources.streams.borrow()->drain();
    };
    if (kind == device && failure_of(probe)) {
      resources.has_failed = true;
    }
    return false;
  }
}

void run_concurrently(gpu::Resources& resources, CancelToken& cancel,
                      const std::function<void()>& side,
                      const std::function<void(const std::function<void()>&)>& main) {
  const TaskGroup::ParallelFor loop =
      TaskGroup(resources.helpers).begin(1, 1, [&](size_t /*index*/) {
        const gpu::DeviceScope scope(resources.device_for(false));
        side();
      });
  main([&] {
    if (resources.helpers.max_threads() == 0) {
      loop.finish(cancel);
    }
  });
  loop.finish(cancel);
}

}  // namespace pixrush
