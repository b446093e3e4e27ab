// Prevents outputs from having the same name, and from overwriting inputs.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/io/output_arguments.hpp"
#include "cli/io/task.hpp"

namespace pixrush::cli {

// Among the tasks with the same output, first rejects those that cannot be converted. If several
// tasks remain, rejects them all.
void reject_colliding_outputs(std::span<Task> tasks, const OutputSettings& settings);

// Rejects the tasks whose output is another task's input. Converting in place is allowed.
void protect_inputs(std::span<Task> tasks);

// Throws `invalid_argument` if a file would be skipped because it is its own output, since nothing
// shows whether it has been converted. A file that is also another input's output may be skipped.
void reject_skipping_in_place(std::span<const Task> tasks);

// A stream's frames are not known in advance, so every name that a frame could have is reserved.
class FrameNames {
 public:
  FrameNames(std::span<const Task> tasks, bool overwrites);

  // Returns the indices of the tasks whose outputs match the pattern.
  [[nodiscard]] std::vector<size_t> collisions_with(const std::string& pattern) const;
  // Throws `invalid_argument` if a frame might take an output's name, or overwrite an input.
  void check(const std::string& pattern, const Task& stream) const;

 private:
  std::span<const Task> tasks_;
  std::unordered_multimap<std::string, size_t> outputs_;
  // The keys are the patterns of the inputs' canonical paths.
  std::unordered_map<std::string, size_t> inputs_;
};

}  // namespace pixrush::cli
