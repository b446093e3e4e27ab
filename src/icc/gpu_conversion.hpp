// The one launch that converts a list of decoded images to sRGB, in place.
#pragma once

#include <span>

#include "gpu/transfer/launch_plan.hpp"
#include "gpu/transfer/staging.hpp"
#include "icc/transform.hpp"
#include "pixel/placement.hpp"

namespace pixrush::icc {

// The object must live until the stream has done its work.
class GpuConversion {
 public:
  struct Input {
    const Transform* transform;  // It must have tables.
    pixel::Output pixels;        // The mode is as for Transform::apply().
  };

  GpuConversion(std::span<const Input> inputs, int multiprocessors, gpu::Pool& pinned);
  GpuConversion(const GpuConversion&) = delete;
  GpuConversion& operator=(const GpuConversion&) = delete;
  ~GpuConversion() = default;

  [[nodiscard]] size_t workspace_bytes() const { return launches_.bytes(); }
  // `memory` is the workspace, aligned to 128 bytes. `staging` is the base of the staged outputs.
  void launch(u8* memory, gpu::Workspace staging, Stream stream);

 private:
  gpu::LaunchPlan launches_;
  gpu::HostBuffer tables_;
  gpu::Workspace staging_{};
};

}  // namespace pixrush::icc
