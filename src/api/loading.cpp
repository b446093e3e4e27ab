#include "api/context_state.hpp"
#include "pipeline/load.hpp"

namespace pixrush {

Loaded Context::load(std::span<const Source> sources, const LoadOptions& options) {
  const pipeline::Services& services = state().services;
  return pipeline::load(services, sources, pipeline::begin_load(services, sources.size(), options));
}

Pending<Loaded> Context::submit_load(std::span<const Source> sources, const LoadOptions& options) {
  State* self = &state();
  pipeline::LoadCall call = pipeline::begin_load(self->services, sources.size(), options);
  call.turn = self->turns.take();
  return self->submit(
      [self, sources = std::vector(sources.begin(), sources.end()), call = std::move(call)] {
        return pipeline::load(self->services, sources, call);
      });
}

}  // namespace pixrush
