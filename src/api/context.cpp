#include "pixrush/context.hpp"

#include <cmath>
#include <vector>

#include "api/context_state.hpp"
#include "gpu/driver/devices.hpp"
#include "pipeline/decode/decode.hpp"
#include "pipeline/encode/encode.hpp"
#include "pipeline/load/load.hpp"
#include "runtime/placing.hpp"
#include "runtime/storage.hpp"

namespace pixrush {
namespace {

// Returns the GPU's index, or -1 for none. `problem` gets the reason if the default GPU cannot be
// used.
int choose_gpu(const std::optional<Device>& asked, std::string& problem) {
  if (asked) {
    return asked->is_cuda() ? gpu::require_gpu(*asked) : -1;
  }
  const GpuCensus census = find_gpus();
  problem = census.problem;
  return census.count > 0 ? gpu::require_gpu(Device::cuda()) : -1;
}

ContextOptions checked(const ContextOptions& options) {
  if (std::isnan(options.limits.cpu_seconds) || options.limits.cpu_seconds <= 0) {
    fail(ErrorKind::invalid_argument, "the limit of CPU time cannot be ",
         options.limits.cpu_seconds, " s");
  }
  return options;
}

int choose_threads(int asked) {
  if (asked < 0) {
    fail(ErrorKind::invalid_argument, "a context cannot have ", asked, " threads");
  }
  return asked > 0 ? asked : available_cores();
}

// Returns the context's resources, and those of any GPU that it has borrowed.
std::vector<gpu::Resources*> resources_of(const Runtime& runtime) {
  std::vector<gpu::Resources*> all{runtime.resources.get()};
  if (const Runtime* borrowed = runtime.dispatcher->borrowed()) {
    all.push_back(borrowed->resources.get());
  }
  return all;
}

Batch decode_interruptibly(const Runtime& runtime, std::span<const Source> sources,
                           const DecodeOptions& options, const pipeline::Call& call) {
  return CancelToken::watch(options.poll, [&](CancelToken& cancel) {
    return pipeline::decode(runtime, sources, options, call, cancel);
  });
}

}  // namespace

std::string_view version() { return PIXRUSH_VERSION; }

Context::State::State(const ContextOptions& options)
    : threads(choose_threads(options.threads)),
      runtime(choose_gpu(options.device, gpu_problem), threads, checked(options)) {
  creation_time = std::chrono::steady_clock::now() - created_at;
}

Context::Context(const ContextOptions& options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context&& other) noexcept = default;

Context& Context::operator=(Context&& other) noexcept {
  Context before(std::move(other));
  std::swap(state_, before.state_);
  return *this;
}

Context::~Context() {
  if (state_ && !state_->runtime.resources->process.is_current()) {
    leak(std::move(state_));
  }
}

Context::State& Context::state() const {
  if (!state_->runtime.resources->process.is_current()) {
    state_->runtime.resources->fail_in_forked_child();
  }
  return *state_;
}

Batch Context::decode(std::span<const Source> sources, const DecodeOptions& options) {
  const Runtime& runtime = state().runtime;
  return decode_interruptibly(runtime, sources, options,
                              pipeline::begin_decode(runtime, sources.size(), options));
}

Image Context::decode(const Source& source, const DecodeOptions& options) {
  return decode(std::span(&source, 1), options)[0];
}

Pending<Batch> Context::submit_decode(std::span<const Source> sources,
                                      const DecodeOptions& options) {
  State* self = &state();
  pipeline::Call call = pipeline::begin_decode(self->runtime, sources.size(), options);
  call.order = self->submit_orders.take();
  return self->submit([self, options, sources = std::vector(sources.begin(), sources.end()),
                       call = std::move(call)] {
    return decode_interruptibly(self->runtime, sources, options, call);
  });
}

EncodedBatch Context::encode(const ImageList& images, Format format, const EncodeOptions& options) {
  const Runtime& runtime = state().runtime;
  return pipeline::encode(
      runtime, pipeline::begin_encode(runtime, images.images_, images.errors_, format, options));
}

Pending<EncodedBatch> Context::submit_encode(const ImageList& images, Format format,
                                             const EncodeOptions& options) {
  State* self = &state();
  pipeline::Encoding call =
      pipeline::begin_encode(self->runtime, images.images_, images.errors_, format, options);
  call.order = self->submit_orders.take();
  return self->submit([self, call = std::move(call)]() mutable {
    return pipeline::encode(self->runtime, std::move(call));
  });
}

Loaded Context::load(std::span<const Source> sources, const LoadOptions& options) {
  const Runtime& runtime = state().runtime;
  return pipeline::load(runtime, sources, pipeline::begin_load(runtime, sources.size(), options));
}

Pending<Loaded> Context::submit_load(std::span<const Source> sources, const LoadOptions& options) {
  State* self = &state();
  pipeline::LoadCall call = pipeline::begin_load(self->runtime, sources.size(), options);
  call.order = self->submit_orders.take();
  return self->submit([self, sources = std::vector(sources.begin(), sources.end()),
                       call = std::move(call)]() -> Loaded {
    return pipeline::load(self->runtime, sources, call);
  });
}

Results<ImageInfo> Context::info(std::span<const Source> sources, const InfoOptions& options) {
  const Runtime& runtime = state().runtime;
  return pipeline::inspect<ImageInfo>(runtime, sources, options.poll,
                                      [&](const pipeline::Item& item, size_t /*index*/) {
                                        return item.image->describe(runtime.limits);
                                      });
}

Batch Context::upload(const ImageList& images, const TransferOptions& options) {
  return {copy_images(state().runtime.resources, images.images_, device(), options),
          images.errors_};
}

Batch Context::download(const ImageList& images, const TransferOptions& options) {
  return {copy_images(state().runtime.resources, images.images_, Device::cpu(), options),
          images.errors_};
}

PinnedBuffer Context::allocate_pinned(std::size_t bytes) {
  const gpu::DeviceScope scope(detail::resolve(Device::cuda(), *state().runtime.resources).index());
  return {gpu::allocate(MemoryKind::pinned, bytes), bytes};
}

Device Context::device() const {
  return state_->runtime.has_gpu() ? Device::cuda(state_->runtime.resources->device)
                                   : Device::cpu();
}

const std::string& Context::gpu_problem() const { return state_->gpu_problem; }

int Context::threads() const { return state_->threads; }

MemoryUse Context::memory_use() const {
  MemoryUse use;
  for (const gpu::Resources* resources : resources_of(state().runtime)) {
    use.workspace_bytes += resources->workspace.held_bytes();
    use.pinned_bytes += resources->pinned.held_bytes();
    use.output_bytes += resources->device_outputs.held_bytes() +
                        resources->host_outputs.held_bytes() +
                        resources->pinned_outputs.held_bytes();
  }
  return use;
}

void Context::release_memory() {
  for (gpu::Resources* resources : resources_of(state().runtime)) {
    resources->host_outputs.trim();
    if (resources->is_cuda_started()) {
      const gpu::DeviceScope scope(resources->device);
      gpu::driver::synchronize_device();
      resources->device_outputs.trim();
      resources->workspace.trim();
      resources->pinned.trim();
      resources->pinned_outputs.trim();
    }
  }
}

}  // namespace pixrush
