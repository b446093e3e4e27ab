// What each operator gives the pipeline, which sees to devices, strides, memory and streams.
#pragma once

#include <span>

#include "gpu/transfer/launch_plan.hpp"
#include "ops/host.hpp"

namespace pixrush::ops {

// All in the memory of the engine that runs. Images have interleaved rows, and an entry without one
// is an empty view. A tensor is an image of bytes, with a row for each entry of its first axis.
struct Operands {
  std::span<const ImageView> in;
  std::span<const ImageView> out;
  std::span<const ImageView> in_tensors;
  std::span<const ImageView> out_tensors;
};

// Of the pieces of a call that do not depend on each other, as a rule its images.
struct Part {
  size_t first;
  size_t end;
};

class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual void run_on_cpu(const Operands& operands, const Host& host) const = 0;
  // If the script needs more than the workspace has, it is dropped, and each half of the part is
  // planned in its place.
  virtual void plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const = 0;
  [[nodiscard]] virtual size_t pieces(const Operands& operands) const { return operands.in.size(); }
};

}  // namespace pixrush::ops
