#include "plan/choose.hpp"

#include <algorithm>
#include <utility>

namespace pixrush::plan {
namespace {

// Two engines at once share the host's threads, so the faster one adds this share of its time.
constexpr double kInterference = 0.3;

Cost cost_of(const std::vector<Bucket>& buckets, const std::vector<Engine>& engines,
             const CallConditions& conditions, const Profile& profile) {
  Cost all;
  std::vector<const Bucket*> assigned;
  for (const EngineModel& model : engine_models()) {
    assigned.clear();
    for (size_t i = 0; i < buckets.size(); ++i) {
      if (engines[i] == model.engine) {
        assigned.push_back(&buckets[i]);
      }
    }
    if (!assigned.empty()) {
      Cost cost = model.cost(assigned, conditions, profile);
      (cost.seconds < all.seconds ? cost : all).scale(kInterference);
      all += cost;
    }
  }
  return all;
}

Choice prefer(const PlanRequest& request, Engine engine, bool ends_on_gpu, const Profile& profile) {
  Choice choice{{}, ends_on_gpu};
  for (const Bucket& bucket : request.buckets.all()) {
    choice.engines.push_back(bucket.largest.supported_engines.has(engine) ? engine : Engine::cpu);
  }
  const bool has_post_decode = !request.post_decode.all().empty();
  CallConditions conditions = request.conditions;
  conditions.to_gpu = has_post_decode ? ends_on_gpu : conditions.to_gpu;
  choice.cost = cost_of(request.buckets.all(), choice.engines, conditions, profile);
  if (has_post_decode) {
    const PlanRequest next{
        request.post_decode.in(ends_on_gpu ? MemoryKind::device : MemoryKind::pageable),
        {},
        request.conditions};
    choice.cost += choose_named(next, ends_on_gpu ? Engine::cuda : Engine::cpu, profile).cost;
  }
  return choice;
}

bool may_use(const PlanRequest& request, const EngineModel& model, EngineSet present,
             bool ends_on_gpu) {
  const auto is_supported = [&](const Bucket& bucket) {
    return bucket.largest.supported_engines.has(model.engine);
  };
  const auto stays_on_gpu = [](const Bucket& bucket) {
    return !bucket.total.task->is_codec() && bucket.largest.memory == MemoryKind::device;
  };
  if (!std::ranges::any_of(request.buckets.all(), is_supported)) {
    return false;
  }
  if (!model.needs_gpu) {
    return std::ranges::none_of(request.buckets.all(), stays_on_gpu);
  }
  const bool ends_on_host = !request.post_decode.all().empty() && !ends_on_gpu;
  return present.has(model.engine) && (model.is_exact || !request.exact) && !ends_on_host;
}

}  // namespace

bool Choice::uses(Engine engine) const { return std::ranges::count(engines, engine) > 0; }

bool Choice::uses_gpu() const {
  return ends_on_gpu ||
         std::ranges::any_of(engines, [](Engine engine) { return model_of(engine).needs_gpu; });
}

Choice choose(const PlanRequest& request, EngineSet present, const Profile& profile) {
  const bool may_end_on_gpu = !request.post_decode.all().empty() && present.has(Engine::cuda);
  Choice best;
  for (const bool ends_on_gpu : {false, true}) {
    for (const EngineModel& model : engine_models()) {
      if ((may_end_on_gpu || !ends_on_gpu) && may_use(request, model, present, ends_on_gpu)) {
        Choice choice = prefer(request, model.engine, ends_on_gpu, profile);
        if (best.engines.empty() || choice.cost.seconds < best.cost.seconds) {
          best = std::move(choice);
        }
      }
    }
  }
  return best;
}

Choice choose_before_start(const PlanRequest& request, EngineSet present, const Profile& profile,
                           double start_seconds) {
  Choice choice = choose(request, present, profile);
  if (!choice.uses_gpu()) {
    return choice;
  }
  Choice on_cpu = choose_named(request, Engine::cpu, profile);
  if (on_cpu.cost.seconds >= choice.cost.seconds + start_seconds) {
    return choice;
  }
  on_cpu.forgone_seconds = on_cpu.cost.seconds - choice.cost.seconds;
  return on_cpu;
}

Choice choose_named(const PlanRequest& request, Engine engine, const Profile& profile) {
  const bool ends_on_gpu = !request.post_decode.all().empty() && model_of(engine).needs_gpu;
  return prefer(request, engine, ends_on_gpu, profile);
}

}  // namespace pixrush::plan
