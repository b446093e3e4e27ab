#include "pixrush/context.hpp"

#include <cmath>
#include <vector>

#include "api/context_state.hpp"
#include "gpu/census.hpp"
#include "pipeline/copy.hpp"
#include "pipeline/decode.hpp"
#include "pipeline/encode.hpp"
#include "pipeline/info.hpp"
#include "pipeline/storage.hpp"

namespace pixrush {
namespace {

// -1 for none. `problem` gets the reason if a GPU that nobody named had to be passed over.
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

// With those of any GPU that it has borrowed.
std::vector<gpu::Resources*> resources_of(const pipeline::Services& services) {
  std::vector<gpu::Resources*> all{services.resources.get()};
  if (const pipeline::Services* borrowed = services.dispatcher->borrowed()) {
    all.push_back(borrowed->resources.get());
  }
  return all;
}

Batch decode_interruptibly(const pipeline::Services& services, std::span<const Source> sources,
                           const DecodeOptions& options, const pipeline::Call& call) {
  return Interruption::watch(options.poll, [&](Interruption& interruption) {
    return pipeline::decode(services, sources, options, call, interruption);
  });
}

}  // namespace

std::string_view version() { return PIXRUSH_VERSION; }

Context::State::State(const ContextOptions& options)
    : threads(choose_threads(options.threads)),
      services(choose_gpu(options.device, gpu_problem), threads, checked(options)) {
  making_time = std::chrono::steady_clock::now() - made_at;
}

Context::Context(const ContextOptions& options) : state_(std::make_unique<State>(options)) {}
Context::Context(Context&& other) noexcept = default;

Context& Context::operator=(Context&& other) noexcept {
  Context before(std::move(other));
  std::swap(state_, before.state_);
  return *this;
}

Context::~Context() {
  if (state_ && !state_->services.resources->process.is_this()) {
    abandon(std::move(state_));
  }
}

Context::State& Context::state() const {
  if (!state_->services.resources->process.is_this()) {
    state_->services.resources->refuse_forked_child();
  }
  return *state_;
}

Batch Context::decode(std::span<const Source> sources, const DecodeOptions& options) {
  const pipeline::Services& services = state().services;
  return decode_interruptibly(services, sources, options,
                              pipeline::begin_decode(services, sources.size(), options));
}

Image Context::decode(const Source& source, const DecodeOptions& options) {
  return decode(std::span(&source, 1), options)[0];
}

Pending<Batch> Context::submit_decode(std::span<const Source> sources,
                                      const DecodeOptions& options) {
  State* self = &state();
  pipeline::Call call = pipeline::begin_decode(self->services, sources.size(), options);
  call.turn = self->turns.take();
  return self->submit([self, options, sources = std::vector(sources.begin(), sources.end()),
                       call = std::move(call)] {
    return decode_interruptibly(self->services, sources, options, call);
  });
}

EncodedBatch Context::encode(const ImageList& images, Format format, const EncodeOptions& options) {
  const pipeline::Services& services = state().services;
  return pipeline::encode(
      services, pipeline::begin_encode(services, images.images_, images.errors_, format, options));
}

Pending<EncodedBatch> Context::submit_encode(const ImageList& images, Format format,
                                             const EncodeOptions& options) {
  State* self = &state();
  pipeline::Encoding call =
      pipeline::begin_encode(self->services, images.images_, images.errors_, format, options);
  call.turn = self->turns.take();
  return self->submit([self, call = std::move(call)]() mutable {
    return pipeline::encode(self->services, std::move(call));
  });
}

Results<ImageInfo> Context::info(std::span<const Source> sources, const InfoOptions& options) {
  return Interruption::watch(options.poll, [&](Interruption& interruption) {
    return pipeline::info(state().services, sources, interruption);
  });
}

Batch Context::upload(const ImageList& images, const TransferOptions& options) {
  return {pipeline::copy(state().services.resources, images.images_, device(), options),
          images.errors_};
}

Batch Context::download(const ImageList& images, const TransferOptions& options) {
  return {pipeline::copy(state().services.resources, images.images_, Device::cpu(), options),
          images.errors_};
}

PinnedBuffer Context::allocate_pinned(std::size_t bytes) {
  const gpu::DeviceScope scope(
      detail::resolve(Device::cuda(), *state().services.resources).index());
  return {gpu::allocate(gpu::MemoryKind::pinned, bytes), bytes};
}

Device Context::device() const {
  return state_->services.has_gpu() ? Device::cuda(state_->services.resources->device)
                                    : Device::cpu();
}

const std::string& Context::gpu_problem() const { return state_->gpu_problem; }

int Context::threads() const { return state_->threads; }

MemoryUse Context::memory_use() const {
  MemoryUse use;
  for (const gpu::Resources* resources : resources_of(state().services)) {
    use.workspace_bytes += resources->workspace.held_bytes();
    use.pinned_bytes += resources->pinned.held_bytes();
    use.output_bytes += resources->device_outputs.held_bytes() +
                        resources->host_outputs.held_bytes() +
                        resources->pinned_outputs.held_bytes();
  }
  return use;
}

void Context::release_memory() {
  for (gpu::Resources* resources : resources_of(state().services)) {
    resources->host_outputs.trim();
    if (resources->is_running()) {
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
