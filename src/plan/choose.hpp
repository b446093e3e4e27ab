// Which engine gets which images.
#pragma once

#include <vector>

#include "plan/engines.hpp"

namespace pixrush::plan {

// All that the choice for one call depends on, but for the machine.
struct PlanRequest {
  Buckets buckets;
  // For a load: what is done with the pixels, on the side where they were decoded.
  Buckets post_decode{};
  CallConditions conditions{};
  bool exact = true;
};

struct Choice {
  std::vector<Engine> engines;  // For each lot.
  bool ends_on_gpu = false;     // Whether what comes afterwards is done there.
  Cost cost{};                  // Without start-up.

  [[nodiscard]] bool uses(Engine engine) const;
  // Whether an engine on the GPU has any of the work.
  [[nodiscard]] bool uses_gpu() const;
};

// The soonest way with the engines that are present, of which the CPU is always one. Pixels on the
// GPU stay there for an operator.
Choice choose(const PlanRequest& request, EngineSet present, const Profile& profile);

// The same where the GPU's first use takes `start_seconds` more. `forgone_seconds` gets what
// keeping to the CPU then costs, and is 0 unless start-up is the reason for it.
Choice choose_before_start(const PlanRequest& request, EngineSet present, const Profile& profile,
                           double start_seconds, double& forgone_seconds);

// All that one engine takes, and the rest on the CPU.
Choice choose_named(const PlanRequest& request, Engine engine, const Profile& profile);

}  // namespace pixrush::plan
