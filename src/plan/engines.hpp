// The cost model of each engine. A new engine is an entry of engine_models().
#pragma once

#include <span>
#include <utility>

#include "plan/cost.hpp"

namespace pixrush::plan {

struct EngineModel {
  Engine engine;
  bool is_exact;
  bool needs_gpu;
  // The engine supports the buckets, which are all decodes, all encodes, or all of one operator.
  Cost (*cost)(BucketList buckets, const CallConditions& conditions, const Profile& profile);
  Rates TaskSpec::* rates;
};

// The models are in the order of the enumerators of Engine.
std::span<const EngineModel> engine_models();
inline const EngineModel& model_of(Engine engine) {
  return engine_models()[static_cast<size_t>(engine) - 1];
}

}  // namespace pixrush::plan
