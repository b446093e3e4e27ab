#include "cli/convert/name_collisions.hpp"

#include <algorithm>
#include <unordered_set>

#include "cli/common/output_file.hpp"
#include "cli/convert/precheck.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

using Rivals = std::vector<Task*>;

Error clash(const std::string& cause) { return {ErrorKind::invalid_argument, cause}; }

// When a conversion into the inputs' folder is resumed, its earlier outputs are among the inputs.
bool is_skipped_in_place(const Task& task) {
  std::error_code absent;
  return task.skipped && fs::equivalent(task.input, task.output, absent);
}

// Returns the groups of two or more tasks that would write one output.
std::vector<Rivals> find_rivals(std::span<Task> tasks) {
  std::unordered_map<std::string_view, Task*> first_writers(tasks.size());
  std::unordered_map<std::string_view, Rivals> by_output;
  for (Task& task : tasks) {
    if (task.refusal) {
      continue;
    }
    if (const auto [first, is_new] = first_writers.emplace(task.output, &task); !is_new) {
      by_output.try_emplace(task.output, Rivals{first->second}).first->second.push_back(&task);
    }
  }
  std::vector<Rivals> groups;
  groups.reserve(by_output.size());
  for (auto& [output, rivals] : by_output) {
    groups.push_back(std::move(rivals));
  }
  return groups;
}

// Keeps only the groups in which several tasks still claim the name, and returns those tasks.
Rivals narrow_down(std::vector<Rivals>& groups) {
  Rivals all;
  std::erase_if(groups, [&](Rivals& rivals) {
    std::erase_if(rivals,
                  [](const Task* task) { return task->refusal || is_skipped_in_place(*task); });
    if (rivals.size() > 1) {
      all.insert(all.end(), rivals.begin(), rivals.end());
    }
    return rivals.size() <= 1;
  });
  return all;
}

void refuse_undecodable(const Rivals& tasks, const Wishes& wishes) {
  std::vector<std::string> inputs;
  inputs.reserve(tasks.size());
  for (const Task* task : tasks) {
    inputs.push_back(task->input);
  }
  const std::vector<std::optional<Error>> problems = problems_of_decoding(inputs, wishes);
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (const std::optional<Error>& problem = problems[i]) {
      tasks[i]->refuse(*problem);
    }
  }
}

}  // namespace

void refuse_shared_outputs(std::span<Task> tasks, const Wishes& wishes) {
  std::vector<Rivals> groups = find_rivals(tasks);
  if (groups.empty()) {
    return;
  }
  // The signature settles most cases, such as a JPEG's raw twin, without decoding anything.
  for (const Rivals& rivals : groups) {
    for (Task* task : rivals) {
      if (const std::optional<Error> problem = problem_of_signature(task->input)) {
        task->refuse(*problem);
      }
    }
  }
  refuse_undecodable(narrow_down(groups), wishes);
  // A stream needs the names of its frames, and not this one.
  for (Task* task : narrow_down(groups)) {
    if (!task->is_stream && is_stream(task->input)) {
      task->is_stream = true;
      task->skipped = false;
      task->output = frame_pattern(task->output, wishes.format);
    }
  }
  groups = find_rivals(tasks);
  narrow_down(groups);
  for (const Rivals& rivals : groups) {
    for (Task* task : rivals) {
      task->refuse(
          clash(rivals[task == rivals[0] ? 1 : 0]->input + " would get the same output name"));
    }
  }
}

void protect_inputs(std::span<Task> tasks) {
  std::error_code absent;
  std::unordered_multimap<std::string, Task*> overwriters;
  for (Task& task : tasks) {
    const fs::path output =
        task.is_open() && is_taken(task.output) ? fs::canonical(task.output, absent) : fs::path();
    if (!output.empty() && output != fs::canonical(task.input, absent)) {
      overwriters.emplace(output, &task);
    }
  }
  for (size_t i = 0; i < tasks.size() && !overwriters.empty(); ++i) {
    const auto [first, end] = overwriters.equal_range(fs::canonical(tasks[i].input, absent));
    for (auto found = first; found != end; ++found) {
      found->second->refuse(clash("its output " + found->second->output + " is another input"));
    }
  }
}

void refuse_skipping_in_place(std::span<const Task> tasks) {
  std::unordered_set<std::string_view> made_of_others;
  std::vector<const Task*> in_place;
  for (const Task& task : tasks) {
    if (is_skipped_in_place(task)) {
      in_place.push_back(&task);
    } else if (task.skipped || task.is_stream) {
      made_of_others.insert(task.output);
    }
  }
  for (const Task* task : in_place) {
    if (!made_of_others.contains(task->output) &&
        !made_of_others.contains(frame_pattern_matching(task->output))) {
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
    if (!pattern.empty() && !task.refusal && !is_skipped_in_place(task)) {
      outputs_.emplace(std::move(pattern), i);
    }
    if (std::error_code absent; overwrites) {
      inputs_.emplace(frame_pattern_matching(fs::canonical(task.input, absent)), i);
    }
  }
  inputs_.erase("");
}

std::vector<size_t> FrameNames::rivals_of(const std::string& pattern) const {
  std::vector<size_t> rivals;
  const auto [first, end] = outputs_.equal_range(pattern);
  std::transform(first, end, std::back_inserter(rivals),
                 [](const auto& entry) { return entry.second; });
  return rivals;
}

void FrameNames::check(const std::string& pattern, const Task& stream) const {
  for (const size_t rival : rivals_of(pattern)) {
    if (&tasks_[rival] != &stream) {
      throw clash("a frame might get the same output name as " + tasks_[rival].input);
    }
  }
  std::error_code absent;
  if (const auto found = inputs_.find(fs::weakly_canonical(fs::absolute(pattern), absent));
      found != inputs_.end()) {
    throw clash("a frame might overwrite " + tasks_[found->second].input + ", another input");
  }
}

}  // namespace pixrush::cli
