#include "cli/convert/name_collisions.hpp"

#include <algorithm>
#include <unordered_set>

#include "cli/common/output_file.hpp"
#include "cli/convert/precheck.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

using TaskList = std::vector<Task*>;

Error collision(const std::string& cause) { return {ErrorKind::invalid_argument, cause}; }

// When a conversion into the inputs' folder is resumed, its earlier outputs are among the inputs.
bool is_skipped_in_place(const Task& task) {
  std::error_code ignored;
  return task.skipped && fs::equivalent(task.input, task.output, ignored);
}

// Returns the groups of two or more tasks that would write one output.
std::vector<TaskList> find_collisions(std::span<Task> tasks) {
  std::unordered_map<std::string_view, Task*> first_writers(tasks.size());
  std::unordered_map<std::string_view, TaskList> by_output;
  for (Task& task : tasks) {
    if (task.error) {
      continue;
    }
    if (const auto [first, is_new] = first_writers.emplace(task.output, &task); !is_new) {
      by_output.try_emplace(task.output, TaskList{first->second}).first->second.push_back(&task);
    }
  }
  std::vector<TaskList> groups;
  groups.reserve(by_output.size());
  for (auto& [output, colliding] : by_output) {
    groups.push_back(std::move(colliding));
  }
  return groups;
}

// Keeps only the groups in which several tasks still have the same output, and returns those tasks.
TaskList prune_groups(std::vector<TaskList>& groups) {
  TaskList all;
  std::erase_if(groups, [&](TaskList& colliding) {
    std::erase_if(colliding,
                  [](const Task* task) { return task->error || is_skipped_in_place(*task); });
    if (colliding.size() > 1) {
      all.insert(all.end(), colliding.begin(), colliding.end());
    }
    return colliding.size() <= 1;
  });
  return all;
}

void reject_undecodable(const TaskList& tasks, const OutputSettings& settings) {
  std::vector<std::string> inputs;
  inputs.reserve(tasks.size());
  for (const Task* task : tasks) {
    inputs.push_back(task->input);
  }
  const std::vector<std::optional<Error>> errors = decode_errors(inputs, settings);
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (const std::optional<Error>& error = errors[i]) {
      tasks[i]->set_error(*error);
    }
  }
}

}  // namespace

void reject_colliding_outputs(std::span<Task> tasks, const OutputSettings& settings) {
  std::vector<TaskList> groups = find_collisions(tasks);
  if (groups.empty()) {
    return;
  }
  // The signature decides most cases without decoding, such as a camera's raw file beside its JPEG.
  for (const TaskList& colliding : groups) {
    for (Task* task : colliding) {
      if (const std::optional<Error> error = signature_error(task->input)) {
        task->set_error(*error);
      }
    }
  }
  reject_undecodable(prune_groups(groups), settings);
  // A stream uses the names of its frames, and not the colliding name.
  for (Task* task : prune_groups(groups)) {
    if (!task->is_stream && is_stream(task->input)) {
      task->is_stream = true;
      task->skipped = false;
      task->output = frame_pattern(task->output, settings.format);
    }
  }
  groups = find_collisions(tasks);
  prune_groups(groups);
  for (const TaskList& colliding : groups) {
    for (Task* task : colliding) {
      task->set_error(collision(colliding[task == colliding[0] ? 1 : 0]->input +
                                " would get the same output name"));
    }
  }
}

void protect_inputs(std::span<Task> tasks) {
  std::error_code ignored;
  std::unordered_multimap<std::string, Task*> overwriters;
  for (Task& task : tasks) {
    const fs::path output = task.is_pending() && name_exists(task.output)
                                ? fs::canonical(task.output, ignored)
                                : fs::path();
    if (!output.empty() && output != fs::canonical(task.input, ignored)) {
      overwriters.emplace(output, &task);
    }
  }
  for (size_t i = 0; i < tasks.size() && !overwriters.empty(); ++i) {
    const auto [first, end] = overwriters.equal_range(fs::canonical(tasks[i].input, ignored));
    for (auto found = first; found != end; ++found) {
      found->second->set_error(
          collision("its output " + found->second->output + " is another input"));
    }
  }
}

void reject_skipping_in_place(std::span<const Task> tasks) {
  std::unordered_set<std::string_view> other_outputs;
  std::vector<const Task*> in_place;
  for (const Task& task : tasks) {
    if (is_skipped_in_place(task)) {
      in_place.push_back(&task);
    } else if (task.skipped || task.is_stream) {
      other_outputs.insert(task.output);
    }
  }
  for (const Task* task : in_place) {
    if (!other_outputs.contains(task->output) &&
        !other_outputs.contains(frame_pattern_matching(task->output))) {
      fail(ErrorKind::invalid_argument, "--skip-existing cannot tell whether ", task->input,
           " has been converted in place, since it is its own output; write to another folder, "
           "leave such files out with --exclude, or name the files that are left with --files-from "
           "and --force");
    }
  }
}

FrameNames::FrameNames(std::span<const Task> tasks, bool overwrites) : tasks_(tasks) {
  for (size_t i = 0; i < tasks.size(); ++i) {
    const Task& task = tasks[i];
    std::string pattern = task.is_stream ? task.output : frame_pattern_matching(task.output);
    if (!pattern.empty() && !task.error && !is_skipped_in_place(task)) {
      outputs_.emplace(std::move(pattern), i);
    }
    if (std::error_code ignored; overwrites) {
      inputs_.emplace(frame_pattern_matching(fs::canonical(task.input, ignored)), i);
    }
  }
  inputs_.erase("");
}

std::vector<size_t> FrameNames::collisions_with(const std::string& pattern) const {
  std::vector<size_t> colliding;
  const auto [first, end] = outputs_.equal_range(pattern);
  std::transform(first, end, std::back_inserter(colliding),
                 [](const auto& entry) { return entry.second; });
  return colliding;
}

void FrameNames::check(const std::string& pattern, const Task& stream) const {
  for (const size_t other : collisions_with(pattern)) {
    if (&tasks_[other] != &stream) {
      throw collision("a frame might get the same output name as " + tasks_[other].input);
    }
  }
  std::error_code ignored;
  if (const auto found = inputs_.find(fs::weakly_canonical(fs::absolute(pattern), ignored));
      found != inputs_.end()) {
    throw collision("a frame might overwrite " + tasks_[found->second].input + ", another input");
  }
}

}  // namespace pixrush::cli
