// Which file a conversion makes of which.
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
  // Throws `invalid_argument` for a wrong call.
  explicit ConversionPlan(const ConvertArguments& arguments);

  [[nodiscard]] const ConvertArguments& arguments() const { return *arguments_; }
  [[nodiscard]] const Wishes& wishes() const { return wishes_; }
  [[nodiscard]] std::span<const Task> tasks() const { return tasks_; }

  // Planning does not read every input, so a worker may find that one is a stream. This returns
  // the task for that stream, or throws if its frames cannot have their names. It is thread-safe.
  [[nodiscard]] Task as_stream(const Task& task) const;

 private:
  void plan_folder(bool is_one_stream);
  void resolve_names();
  void refuse_clashing_frames();
  [[nodiscard]] const FrameNames& frame_names() const;

  const ConvertArguments* arguments_;
  Wishes wishes_;
  std::vector<Task> tasks_;
  mutable std::once_flag has_frame_names_;
  mutable std::unique_ptr<FrameNames> frame_names_;
};

}  // namespace pixrush::cli
