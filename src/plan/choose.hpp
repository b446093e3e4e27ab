// Chooses the engine for each bucket of images.
#pragma once

#include <vector>

#include "plan/cost.hpp"

namespace pixrush::plan {

// Everything that the choice for one call depends on, apart from the machine.
struct PlanRequest {
  Buckets buckets;
  // The resizing of a load, which runs on the host or on the GPU, wherever the decoded pixels are.
  Buckets post_decode{};
  CallConditions conditions{};
  bool exact = true;
};

struct Choice {
  std::vector<Engine> engines;  // The engine of each bucket.
  bool ends_on_gpu = false;     // Whether PlanRequest::post_decode runs on the GPU.
  Cost cost{};                  // The cost excludes CUDA's start-up.
  // The time that the call loses if the start-up alone keeps it on the CPU.
  double forgone_seconds = 0;

  [[nodiscard]] bool uses(Engine engine) const;
  // Whether an engine on the GPU has any of the work.
  [[nodiscard]] bool uses_gpu() const;
};

// Returns the fastest choice among the engines that are present, which always include the CPU. An
// operator whose input is on the GPU runs there.
Choice choose(const PlanRequest& request, EngineSet present, const Profile& profile);

// Chooses like choose(), where the GPU's first use takes `start_seconds` more.
Choice choose_before_start(const PlanRequest& request, EngineSet present, const Profile& profile,
                           double start_seconds);

// Gives the engine all buckets that it supports, and the CPU the others.
Choice choose_named(const PlanRequest& request, Engine engine, const Profile& profile);

}  // namespace pixrush::plan
