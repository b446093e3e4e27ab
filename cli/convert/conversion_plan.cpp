#include "cli/convert/conversion_plan.hpp"

#include <algorithm>
#include <utility>

#include "cli/common/output_file.hpp"
#include "cli/convert/input_tree.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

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

bool names_folder(const std::string& path) {
  std::error_code absent;
  return path != kStandardStream &&
         (path.ends_with('/') || path.ends_with("/.") || fs::is_directory(path, absent));
}

// Returns what a sole input is, since that decides whether the output is a file or a folder.
std::unique_ptr<Reading> examine_sole_input(const InputArguments& inputs) {
  std::error_code absent;
  if (inputs.paths.size() != 1 || !inputs.list.empty() ||
      (inputs.paths[0] != kStandardStream && fs::is_directory(inputs.paths[0], absent))) {
    return nullptr;
  }
  const std::string& input = inputs.paths[0];
  return std::make_unique<Reading>(is_read_once(input)
                                       ? read_picture_or_stream(input, {})
                                       : Reading{is_stream(input), {}, std::nullopt});
}

bool has_content_in(const std::string& input, FileFormat format) {
  bool is_same = false;
  std::ignore = failure_of([&] {
    is_same = !is_read_once(input) && format != FileFormat::npy &&
              (format_of_file(input) == Format::png) == (format == FileFormat::png) &&
              !is_stream(input);
  });
  return is_same;
}

// A file that is converted in place keeps its name, however that spells the format.
std::string output_for(const std::string& input, const std::string& mirrored, FileFormat format) {
  if (format == FileFormat::same) {
    return mirrored;
  }
  std::string output = without_extension(mirrored).append(extension_of(format));
  const auto is_in_place = [&] {
    std::error_code absent;
    return fs::equivalent(fs::path(input).parent_path() / ".",
                          fs::path(mirrored).parent_path() / ".", absent);
  };
  // Without an image's extension, the content tells which format a file has.
  const bool keeps_name =
      output != mirrored &&
      (has_image_extension(input) ? format_named_by(input) == format && is_in_place()
                                  : is_in_place() && has_content_in(input, format));
  return keeps_name ? mirrored : output;
}

}  // namespace

ConversionPlan::ConversionPlan(const ConvertArguments& arguments) : arguments_(&arguments) {
  require_inputs(arguments.inputs);
  const std::string& out = arguments.output.path;
  // A wrong call is refused before a pipe is waited for.
  if (arguments.output.to || format_named_by(out)) {
    wishes_ = settle_wishes(arguments.output, !arguments.output.to);
  }
  std::unique_ptr<Reading> sole = examine_sole_input(arguments.inputs);
  const bool is_one_stream = sole && sole->is_stream;
  if (is_one_stream && !arguments.output.to) {
    fail(ErrorKind::invalid_argument, arguments.inputs.paths[0],
         " is Motion JPEG, so the output is a folder, and --to must give the frames' format");
  }
  if (out == kStandardStream && !sole) {
    fail(ErrorKind::invalid_argument, "standard output takes the pictures of only one input file");
  }
  const bool writes_one_file =
      out == kStandardStream || (sole && !is_one_stream && !names_folder(out));
  wishes_ = settle_wishes(arguments.output, writes_one_file);
  if (std::error_code absent;
      out.empty() || (!writes_one_file && is_taken(out) && !fs::is_directory(out, absent))) {
    fail(ErrorKind::invalid_argument, "the output '", out, "' must be a folder");
  }
  refuse_way_back_from_new_folder(out);
  if (writes_one_file) {
    tasks_.push_back({std::move(find_inputs(arguments.inputs).front().path), out, nullptr});
    tasks_[0].is_stream = is_one_stream;
  } else {
    plan_folder(is_one_stream);
  }
  if (sole && is_read_once(tasks_[0].input)) {
    tasks_[0].reading = std::move(sole);
  }
  if (out != kStandardStream) {
    resolve_names();
  }
}

void ConversionPlan::plan_folder(bool is_one_stream) {
  const InputTree tree(arguments_->inputs, arguments_->root, wishes_);
  if (arguments_->output.force) {
    tree.protect_from_shifted_outputs(arguments_->output.path);
  }
  const std::string folder = (fs::path(arguments_->output.path) / "").string();
  std::vector<Input> inputs = find_inputs(arguments_->inputs, arguments_->output.path);
  tasks_.reserve(inputs.size());
  for (Input& input : inputs) {
    Task& task = tasks_.emplace_back(std::string(), std::string(), std::move(input.error));
    const std::optional<Error> outside = task.refusal ? std::nullopt : failure_of([&] {
      task.output = output_for(input.path, folder + tree.place_of(input), wishes_.format);
    });
    task.input = std::exchange(input, {}).path;
    if (outside) {
      task.refuse(*outside);
    } else if (task.is_open() && (is_one_stream || is_stream_by_name(task.input))) {
      task.is_stream = true;
      task.output = frame_pattern(task.output, wishes_.format);
    }
  }
}

void ConversionPlan::resolve_names() {
  for (Task& task : tasks_) {
    std::error_code absent;
    task.skipped = arguments_->skip_existing && !task.is_stream && task.is_open() &&
                   fs::is_regular_file(task.output, absent);
  }
  refuse_shared_outputs(tasks_, wishes_);
  refuse_skipping_in_place(tasks_);
  refuse_clashing_frames();
  if (arguments_->output.force) {
    protect_inputs(tasks_);
  }
}

void ConversionPlan::refuse_clashing_frames() {
  for (Task& stream : tasks_) {
    const std::optional<Error> clash =
        stream.is_stream && stream.is_open()
            ? failure_of([&] { frame_names().check(stream.output, stream); })
            : std::nullopt;
    if (clash) {
      for (const size_t rival : frame_names().rivals_of(stream.output)) {
        tasks_[rival].refuse({ErrorKind::invalid_argument,
                              "a frame of " + stream.input + " might get the same output name"});
      }
      stream.refuse(*clash);
    }
  }
}

const FrameNames& ConversionPlan::frame_names() const {
  std::call_once(has_frame_names_, [this] {
    frame_names_ = std::make_unique<FrameNames>(tasks_, arguments_->output.force);
  });
  return *frame_names_;
}

Task ConversionPlan::as_stream(const Task& task) const {
  Task stream{task.input, frame_pattern(task.output, wishes_.format), nullptr};
  stream.is_stream = true;
  frame_names().check(stream.output, task);
  return stream;
}

}  // namespace pixrush::cli
