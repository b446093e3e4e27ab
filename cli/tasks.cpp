#include "cli/tasks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cli/output_file.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// In a stream's output, where a frame's number goes.
constexpr std::string_view kNumber = "######";

void refuse(Task& task, const std::string& cause) {
  task.skipped = false;
  task.refusal = std::make_unique<Error>(ErrorKind::invalid_argument, cause);
}

bool is_its_own_output(const Task& task) {
  std::error_code absent;
  return fs::equivalent(task.input, task.output, absent);
}

// When a conversion in place is resumed, its earlier outputs are among the inputs.
void refuse_shared_outputs(std::vector<Task>& tasks) {
  std::unordered_map<std::string_view, Task*> writers(tasks.size());
  for (Task& task : tasks) {
    Task*& other = writers[task.output];
    if (other == nullptr || (task.skipped && is_its_own_output(*other))) {
      other = &task;
    } else if (!task.skipped || !is_its_own_output(task)) {
      refuse(task, other->input + " would get the same output name");
      refuse(*other, task.input + " would get the same output name");
    }
  }
}

// Such a path leads nowhere yet, so nothing could tell which files it will overwrite.
void refuse_way_back_from_new_folder(const fs::path& out) {
  fs::path so_far;
  for (const fs::path& step : out) {
    so_far /= step;
    if (std::error_code absent; step == ".." && !fs::exists(so_far, absent)) {
      fail(ErrorKind::invalid_argument, "the output '", out.string(),
           "' goes up from a folder that does not exist");
    }
  }
}

// A file may be converted in place, but not overwritten with another's picture.
void protect_inputs(std::vector<Task>& tasks) {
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
      refuse(*found->second, "its output " + found->second->output + " is another input");
    }
  }
}

// The output of a stream that would have a frame of this name, or empty.
fs::path stream_output_of(const fs::path& frame) {
  const std::string stem = frame.stem().string();
  const size_t digits_at = stem.find_last_not_of("0123456789") + 1;
  return stem.size() - digits_at < kNumber.size()
             ? fs::path()
             : frame.parent_path() /
                   concat(stem.substr(0, digits_at), kNumber, frame.extension().string());
}

// A stream's frames are not known yet, so any name that one could have counts as taken.
void refuse_outputs_shared_with_streams(std::vector<Task>& tasks) {
  std::unordered_map<std::string_view, Task*> streams;
  for (Task& task : tasks) {
    if (task.is_stream) {
      streams.emplace(task.output, &task);
    }
  }
  for (size_t i = 0; i < tasks.size() && !streams.empty(); ++i) {
    Task& task = tasks[i];
    const auto found = streams.find(stream_output_of(task.output).string());
    if (found != streams.end() && !task.is_stream && !(task.skipped && is_its_own_output(task))) {
      refuse(task, "a frame of " + found->second->input + " might get the same output name");
      refuse(*found->second, "a frame might get the same output name as " + task.input);
    }
  }
}

// As protect_inputs(), for frames.
void protect_inputs_from_streams(std::vector<Task>& tasks) {
  std::error_code absent;
  std::unordered_multimap<std::string, Task*> streams;
  for (Task& task : tasks) {
    if (task.is_stream && task.is_open()) {
      streams.emplace(fs::weakly_canonical(fs::absolute(task.output), absent), &task);
    }
  }
  for (size_t i = 0; i < tasks.size() && !streams.empty(); ++i) {
    const auto [first, end] =
        streams.equal_range(stream_output_of(fs::canonical(tasks[i].input, absent)));
    for (auto found = first; found != end; ++found) {
      refuse(*found->second, "a frame might overwrite " + tasks[i].input + ", another input");
    }
  }
}

}  // namespace

std::string frame_output(const Task& stream, u64 index) {
  return std::string(stream.output)
      .replace(stream.output.rfind(kNumber), kNumber.size(),
               fmt::format("{:0{}}", index, kNumber.size()));
}

bool writes_one_file(const ConvertArguments& arguments) {
  std::error_code ignored;
  const InputArguments& inputs = arguments.inputs;
  return inputs.paths.size() == 1 && inputs.list.empty() && !is_stream(inputs.paths[0]) &&
         !fs::is_directory(inputs.paths[0], ignored) && !arguments.output.path.ends_with('/') &&
         !arguments.output.path.ends_with("/.") &&
         !fs::is_directory(arguments.output.path, ignored);
}

std::vector<Task> plan_tasks(const ConvertArguments& arguments, FileFormat format) {
  const bool one_file = writes_one_file(arguments);
  std::error_code ignored;
  if (arguments.output.path.empty() || (!one_file && is_taken(arguments.output.path) &&
                                        !fs::is_directory(arguments.output.path, ignored))) {
    fail(ErrorKind::invalid_argument, "the output '", arguments.output.path, "' must be a folder");
  }
  refuse_way_back_from_new_folder(arguments.output.path);
  const std::string folder = (fs::path(arguments.output.path) / "").string();
  const fs::path extension = extension_of(format);
  std::vector<Input> inputs = find_inputs(arguments.inputs, arguments.output.path);
  std::vector<Task> tasks;
  tasks.reserve(inputs.size());
  for (Input& input : inputs) {
    const bool has_frames = !input.error && is_stream(input.path);
    std::string name = fs::path(std::move(input.in_tree)).replace_extension(extension);
    if (has_frames) {
      name.insert(name.rfind('.'), concat("-", kNumber));
    }
    Task& task =
        tasks.emplace_back(std::move(input.path), one_file ? arguments.output.path : folder + name,
                           std::move(input.error));
    task.is_stream = has_frames;
    task.skipped = arguments.skip_existing && !has_frames && task.is_open() &&
                   fs::is_regular_file(task.output, ignored);
  }
  inputs = std::vector<Input>();
  refuse_shared_outputs(tasks);
  refuse_outputs_shared_with_streams(tasks);
  if (arguments.output.force) {
    protect_inputs(tasks);
    protect_inputs_from_streams(tasks);
  }
  return tasks;
}

}  // namespace pixrush::cli
