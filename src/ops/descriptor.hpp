// All that `expect`, the calibration and the planner know of an operator. Each operator's folder
// defines its descriptor, which ops/registry.cpp lists.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/work.hpp"
#include "ops/host.hpp"
#include "pixrush/context.hpp"

namespace pixrush::ops {

// The arguments of a call that is made for a job, so that the job can be timed.
struct SampleCall {
  Context* context;
  const Job* job;
  ImageList images{};
  // Any further inputs, which OperatorDescriptor::prepare makes.
  std::vector<ImageList> other_images{};
  std::vector<Tensor> tensors{};
};

struct OperatorDescriptor {
  OperationKind kind;
  std::string_view name;  // What to_string(kind) returns.
  const TaskSpec* task;   // The built-in rates, which operators may share.
  // Returns the work for one of a job's images.
  Work (*work)(const Job& job, const ImageView& image);
  void (*call)(const SampleCall& sample, const RunOptions& run);

  // Makes the call's further inputs from its images, if it has any.
  void (*prepare)(SampleCall& sample) = nullptr;
  // Returns the shape of the image that a job makes of `image`, if that is another.
  ImageView (*result)(const Job& job, const ImageView& image) = nullptr;
  // Returns the settings that a calibration times. One operator for each task must have some.
  std::vector<Job> (*calibration_jobs)() = nullptr;
  bool needs_result_size = false;
  bool merges_images = false;  // Whether it makes one image of all its inputs.
};

// Implements OperatorDescriptor::calibration_jobs for an operator whose default settings will do.
inline std::vector<Job> default_job() { return {Job{}}; }

// Returns the number of images in a job's call.
inline size_t count_of(const Job& job) {
  return job.count.value_or(std::max<size_t>(job.files.size(), 1));
}

// Returns how many bands of rows the CPU engine can make of an image.
inline double max_bands(double bytes, double rows, double min_rows) {
  return std::max(1.0, std::min(bytes / kMinBandBytes, std::ceil(rows / min_rows)));
}

// Returns the work of one pass over an image, which writes `growth` times as many bytes as it
// reads.
inline Work single_pass(const TaskSpec& task, const ImageView& image, double growth,
                        double multiply_adds = 0) {
  const double bytes = bytes_in(image);
  return {.task = &task,
          .samples = samples_in(image),
          .extra = multiply_adds,
          .in_bytes = bytes,
          .out_bytes = growth * bytes,
          .parallelism = max_bands(std::max(growth, 1.0) * bytes, image.height, 8)};
}

}  // namespace pixrush::ops
