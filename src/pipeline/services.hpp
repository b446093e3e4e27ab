#pragma once

#include <memory>

#include "core/thread_pool.hpp"
#include "gpu/resources.hpp"
#include "pixrush/options.hpp"

namespace pixrush::pipeline {

// What a context lends to each of its calls.
struct Services {
  std::shared_ptr<gpu::Resources> resources;
  ThreadPool* threads;
  Limits limits;

  [[nodiscard]] bool has_gpu() const { return resources->device >= 0; }
};

}  // namespace pixrush::pipeline
