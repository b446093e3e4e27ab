#include "plan/choose.hpp"

#include <algorithm>

namespace pixrush::plan {
namespace {

// Two engines at once share the host's threads, so the shorter part adds this share of its time.
constexpr double kInterference = 0.3;
// A split keeps more processors busy, and is less sure, so it must save a quarter.
constexpr double kSplitShare = 0.75;

class Planner {
 public:
  Planner(const PlanRequest& request, bool ends_on_gpu, const Profile& profile)
      : request_(&request),
        buckets_(request.buckets.all()),
        ends_on_gpu_(ends_on_gpu),
        situation_(request.situation),
        profile_(&profile) {
    if (const Buckets& next = request.afterwards; !next.all().empty()) {
      const PlanRequest after{
          next.in(ends_on_gpu ? MemoryKind::device : MemoryKind::pageable), {}, situation_};
      afterwards_ = choose_named(after, ends_on_gpu ? Engine::cuda : Engine::cpu, profile).cost;
      situation_.to_gpu = ends_on_gpu;
    }
    some_.reserve(buckets_.size());
  }

  Choice mostly_on(Engine engine) {
    std::vector<Engine> engines;
    engines.reserve(buckets_.size());
    for (const Bucket& bucket : buckets_) {
      engines.push_back(bucket.largest.supported_engines.has(engine) ? engine : Engine::cpu);
    }
    const Cost cost = cost_of(engines);
    return {std::move(engines), ends_on_gpu_, cost};
  }

  Choice best(EngineSet present) {
    Choice whole;
    for (const EngineModel& model : engine_models()) {
      if (may_use(model, present)) {
        Choice choice = mostly_on(model.engine);
        if (whole.engines.empty() || choice.cost.seconds < whole.cost.seconds) {
          whole = std::move(choice);
        }
      }
    }
    if (buckets_.size() < 2 || !is_codec(buckets_.front().total.task)) {
      return whole;
    }
    Choice split = whole;
    while (move_a_lot(split, present)) {
    }
    return split.cost.seconds < kSplitShare * whole.cost.seconds ? split : whole;
  }

 private:
  [[nodiscard]] bool may_use(const EngineModel& model, EngineSet present) const {
    const auto is_taken = [&](const Bucket& bucket) {
      return bucket.largest.supported_engines.has(model.engine);
    };
    const auto stays_on_gpu = [](const Bucket& bucket) {
      return !is_codec(bucket.total.task) && bucket.largest.from == MemoryKind::device;
    };
    if (!std::ranges::any_of(buckets_, is_taken)) {
      return false;
    }
    if (!model.needs_gpu) {
      return std::ranges::none_of(buckets_, stays_on_gpu);
    }
    const bool ends_on_host = !request_->afterwards.all().empty() && !ends_on_gpu_;
    return present.has(model.engine) && (model.is_exact || !request_->exact) && !ends_on_host;
  }

  // Makes the one move that gains most, if any gains.
  bool move_a_lot(Choice& choice, EngineSet present) {
    std::vector<Engine> tried = choice.engines;
    bool moved = false;
    for (const EngineModel& model : engine_models()) {
      for (size_t i = 0; i < buckets_.size() && may_use(model, present); ++i) {
        if (tried[i] == model.engine || !buckets_[i].largest.supported_engines.has(model.engine)) {
          continue;
        }
        const Engine before = std::exchange(tried[i], model.engine);
        if (const Cost cost = cost_of(tried); cost.seconds < choice.cost.seconds) {
          choice = {tried, ends_on_gpu_, cost};
          moved = true;
        }
        tried[i] = before;
      }
    }
    return moved;
  }

  Cost cost_of(const std::vector<Engine>& engines) {
    Cost all;
    for (const EngineModel& model : engine_models()) {
      some_.clear();
      for (size_t i = 0; i < buckets_.size(); ++i) {
        if (engines[i] == model.engine) {
          some_.push_back(&buckets_[i]);
        }
      }
      if (!some_.empty()) {
        Cost part = model.cost(some_, situation_, *profile_);
        (part.seconds < all.seconds ? part : all).scale(kInterference);
        all += part;
      }
    }
    return all += afterwards_;
  }

  const PlanRequest* request_;
  std::span<const Bucket> buckets_;
  bool ends_on_gpu_;
  Situation situation_;
  const Profile* profile_;
  Cost afterwards_;
  std::vector<const Bucket*> some_;
};

}  // namespace

bool Choice::uses(Engine engine) const { return std::ranges::count(engines, engine) > 0; }

bool Choice::uses_gpu() const {
  return ends_on_gpu ||
         std::ranges::any_of(engines, [](Engine engine) { return model_of(engine).needs_gpu; });
}

Choice choose(const PlanRequest& request, EngineSet present, const Profile& profile) {
  Choice choice = Planner(request, false, profile).best(present);
  if (!request.afterwards.all().empty() && present.has(Engine::cuda)) {
    if (Choice other = Planner(request, true, profile).best(present);
        other.cost.seconds < choice.cost.seconds) {
      return other;
    }
  }
  return choice;
}

Choice choose_before_start(const PlanRequest& request, EngineSet present, const Profile& profile,
                           double start_seconds, double& forgone_seconds) {
  Choice choice = choose(request, present, profile);
  forgone_seconds = 0;
  if (!choice.uses_gpu()) {
    return choice;
  }
  Choice on_cpu = choose_named(request, Engine::cpu, profile);
  if (on_cpu.cost.seconds >= choice.cost.seconds + start_seconds) {
    return choice;
  }
  forgone_seconds = on_cpu.cost.seconds - choice.cost.seconds;
  return on_cpu;
}

Choice choose_named(const PlanRequest& request, Engine engine, const Profile& profile) {
  const bool ends_on_gpu = !request.afterwards.all().empty() && model_of(engine).needs_gpu;
  return Planner(request, ends_on_gpu, profile).mostly_on(engine);
}

}  // namespace pixrush::plan
