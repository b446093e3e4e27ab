// Keeping outputs from taking each other's names, and from overwriting inputs.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/io/output_arguments.hpp"
#include "cli/io/task.hpp"

namespace pixrush::cli {

// Of the tasks that have one output, it first refuses those that cannot be converted. If several
// are left, it refuses them all.
void refuse_shared_outputs(std::span<Task> tasks, const Wishes& wishes);

// A file may be converted in place, but not overwritten with another's picture.
void protect_inputs(std::span<Task> tasks);

// Nothing shows whether a file has been converted in place, so skipping it would hide that it has
// not. Throws `invalid_argument` for such a file, unless it is also another input's output.
void refuse_skipping_in_place(std::span<const Task> tasks);

// A stream's frames are not known beforehand, so any name that one could have counts as taken.
class FrameNames {
 public:
  FrameNames(std::span<const Task> tasks, bool overwrites);

  // The tasks whose outputs a frame might take.
  [[nodiscard]] std::vector<size_t> rivals_of(const std::string& pattern) const;
  // Throws `invalid_argument` if a frame might take an output's name, or overwrite an input.
  void check(const std::string& pattern, const Task& stream) const;

 private:
  std::span<const Task> tasks_;
  std::unordered_multimap<std::string, size_t> outputs_;
  std::unordered_map<std::string, size_t> inputs_;  // Their links are resolved.
};

}  // namespace pixrush::cli
