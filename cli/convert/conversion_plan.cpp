#include "cli/convert/conversion_plan.hpp"

#include <algorithm>
#include <utility>

#include "cli/common/output_file.hpp"
#include "cli/convert/input_tree.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

// A path such as "new/.." cannot be resolved yet, so the files that it would overwrite are unknown.
void reject_parent_of_missing_folder(const fs::path& out) {
  fs::path prefix;
  for (const fs::path& step : out) {
    prefix /= step;
    if (std::error_code ignored; step == ".." && !fs::exists(prefix, ignored)) {
      fail(ErrorKind::invalid_argument, "the output '", out.string(),
           "' goes up from a folder that does not exist");
    }
  }
}

bool names_folder(const std::string& path) {
  std::error_code ignored;
  return path != kStandardStream &&
         (path.ends_with('/') || path.ends_with("/.") || fs::is_directory(path, ignored));
}

// Classifies the input if there is exactly one, since that decides whether the output is a file or
// a folder. Otherwise returns null.
std::unique_ptr<InputData> probe_single_input(const InputArguments& inputs) {
  std::error_code ignored;
  if (inputs.paths.size() != 1 || !inputs.list.empty() ||
      (inputs.paths[0] != kStandardStream && fs::is_directory(inputs.paths[0], ignored))) {
    return nullptr;
  }
  const std::string& input = inputs.paths[0];
  return std::make_unique<InputData>(is_read_once(input)
                                         ? read_picture_or_stream(input, {})
                                         : InputData{is_stream(input), {}, std::nullopt});
}

bool has_content_in(const std::string& input, FileFormat format) {
  bool is_same = false;
  std::ignore = failure_of([&] {
    is_same = !is_read_once(input) && format.codec && format_of_file(input) == format.codec &&
              !is_stream(input);
  });
  return is_same;
}

// A file that is converted in place keeps its name, whichever of the format's extensions it has.
std::string output_for(const std::string& input, const std::string& mirrored, FileFormat format) {
  if (format == kSameFormat) {
    return mirrored;
  }
  std::string output = without_extension(mirrored).append(extension_of(format));
  const auto is_in_place = [&] {
    std::error_code ignored;
    return fs::equivalent(fs::path(input).parent_path() / ".",
                          fs::path(mirrored).parent_path() / ".", ignored);
  };
  // Without an image extension, the file's content gives its format.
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
  // Usage errors are reported before waiting for a pipe.
  if (arguments.output.to || format_named_by(out)) {
    settings_ = resolve_settings(arguments.output, !arguments.output.to);
  }
  std::unique_ptr<InputData> single = probe_single_input(arguments.inputs);
  const bool is_one_stream = single && single->is_stream;
  if (is_one_stream && !arguments.output.to) {
    fail(ErrorKind::invalid_argument, arguments.inputs.paths[0],
         " is Motion JPEG, so the output is a folder, and --to must give the frames' format");
  }
  if (out == kStandardStream && !single) {
    fail(ErrorKind::invalid_argument, "standard output takes the pictures of only one input file");
  }
  const bool writes_one_file =
      out == kStandardStream || (single && !is_one_stream && !names_folder(out));
  settings_ = resolve_settings(arguments.output, writes_one_file);
  if (std::error_code ignored;
      out.empty() || (!writes_one_file && name_exists(out) && !fs::is_directory(out, ignored))) {
    fail(ErrorKind::invalid_argument, "the output '", out, "' must be a folder");
  }
  reject_parent_of_missing_folder(out);
  if (writes_one_file) {
    tasks_.push_back({std::move(find_inputs(arguments.inputs).front().path), out, nullptr});
    tasks_[0].is_stream = is_one_stream;
  } else {
    plan_folder(is_one_stream);
  }
  if (single && is_read_once(tasks_[0].input)) {
    tasks_[0].data = std::move(single);
  }
  if (out != kStandardStream) {
    resolve_names();
  }
}

void ConversionPlan::plan_folder(bool is_one_stream) {
  const InputTree tree(arguments_->inputs, arguments_->root, settings_);
  if (arguments_->output.force) {
    tree.protect_from_shifted_outputs(arguments_->output.path);
  }
  const std::string folder = (fs::path(arguments_->output.path) / "").string();
  std::vector<Input> inputs = find_inputs(arguments_->inputs, arguments_->output.path);
  tasks_.reserve(inputs.size());
  for (Input& input : inputs) {
    Task& task = tasks_.emplace_back(std::string(), std::string(), std::move(input.error));
    const std::optional<Error> outside = task.error ? std::nullopt : failure_of([&] {
      task.output = output_for(input.path, folder + tree.relative_path_of(input), settings_.format);
    });
    task.input = std::exchange(input, {}).path;
    if (outside) {
      task.set_error(*outside);
    } else if (task.is_pending() && (is_one_stream || is_stream_by_name(task.input))) {
      task.is_stream = true;
      task.output = frame_pattern(task.output, settings_.format);
    }
  }
}

void ConversionPlan::resolve_names() {
  for (Task& task : tasks_) {
    std::error_code ignored;
    task.skipped = arguments_->skip_existing && !task.is_stream && task.is_pending() &&
                   fs::is_regular_file(task.output, ignored);
  }
  reject_colliding_outputs(tasks_, settings_);
  reject_skipping_in_place(tasks_);
  reject_colliding_frames();
  if (arguments_->output.force) {
    protect_inputs(tasks_);
  }
}

void ConversionPlan::reject_colliding_frames() {
  for (Task& stream : tasks_) {
    const std::optional<Error> collision =
        stream.is_stream && stream.is_pending()
            ? failure_of([&] { frame_names().check(stream.output, stream); })
            : std::nullopt;
    if (collision) {
      for (const size_t other : frame_names().collisions_with(stream.output)) {
        tasks_[other].set_error({ErrorKind::invalid_argument,
                                 "a frame of " + stream.input + " might get the same output name"});
      }
      stream.set_error(*collision);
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
  Task stream{task.input, frame_pattern(task.output, settings_.format), nullptr};
  stream.is_stream = true;
  frame_names().check(stream.output, task);
  return stream;
}

}  // namespace pixrush::cli
