#include "api/context_state.hpp"
#include "pipeline/load/load.hpp"

namespace pixrush {

Loaded Context::load(std::span<const Source> sources, const LoadOptions& options) {
  const Runtime& runtime = state().runtime;
  return pipeline::load(runtime, sources, pipeline::begin_load(runtime, sources.size(), options));
}

Pending<Loaded> Context::submit_load(std::span<const Source> sources, const LoadOptions& options) {
  State* self = &state();
  pipeline::LoadCall call = pipeline::begin_load(self->runtime, sources.size(), options);
  call.order = self->submit_orders.take();
  return self->submit(
      [self, sources = std::vector(sources.begin(), sources.end()), call = std::move(call)] {
        return pipeline::load(self->runtime, sources, call);
      });
}

}  // namespace pixrush
