// Assigns an output file to each input of a conversion.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "cli/convert/convert.hpp"
#include "cli/convert/name_collisions.hpp"
#include "cli/io/task.hpp"

namespace pixrush::cli {

class ConversionPlan {
 public:
  // Throws `invalid_argument` for a usage error.
  explicit ConversionPlan(const ConvertArguments& arguments);

  [[nodiscard]] const ConvertArguments& arguments() const { return *arguments_; }
  [[nodiscard]] const OutputSettings& settings() const { return settings_; }
  [[nodiscard]] std::span<const Task> tasks() const { return tasks_; }

  // Planning does not read every input, so a worker may find that its input is a stream. Returns
  // the task for that stream, or throws if the names of its frames collide. This method is
  // thread-safe.
  [[nodiscard]] Task as_stream(const Task& task) const;

 private:
  void plan_folder(bool is_one_stream);
  void resolve_names();
  void reject_colliding_frames();
  [[nodiscard]] const FrameNames& frame_names() const;

  const ConvertArguments* arguments_;
  OutputSettings settings_;
  std::vector<Task> tasks_;
  mutable std::once_flag has_frame_names_;
  mutable std::unique_ptr<FrameNames> frame_names_;
};

}  // namespace pixrush::cli
