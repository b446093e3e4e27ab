#pragma once

#include <memory>

#include "gpu/resources.hpp"
#include "pipeline/carpool.hpp"
#include "pixrush/options.hpp"

namespace pixrush::pipeline {

// What a context lends to each of its calls.
struct Services {
  std::shared_ptr<gpu::Resources> resources;
  Carpool* carpool;
  Limits limits;

  [[nodiscard]] bool has_gpu() const { return resources->device >= 0; }
};

}  // namespace pixrush::pipeline
