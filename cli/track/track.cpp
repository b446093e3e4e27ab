#include "cli/track/track.hpp"

#include <fmt/format.h>

#include <iostream>

#include "cli/common/console.hpp"
#include "cli/common/signals.hpp"
#include "cli/io/frame_reader.hpp"
#include "cli/track/trails.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

// Frames are decoded in batches, which is faster, and tracked one by one.
constexpr size_t kBatchFrames = 8;

std::string drawing_path(const TrackArguments& arguments, FileFormat format, u64 frame) {
  return std::filesystem::path(arguments.drawing.path) /
         fmt::format("{:06}{}", frame, extension_of(format));
}

class FrameTracker {
 public:
  FrameTracker(const TrackArguments& arguments, const OutputSettings& settings)
      : arguments_(&arguments),
        settings_(&settings),
        context_({.device = settings.device(), .limits = settings.limits}),
        tracker_(context_, arguments.options),
        writer_(arguments.drawing.force),
        trails_(arguments.trail) {
    print_gpu_problem(context_.gpu_problem());
  }

  int run(std::vector<Input> inputs);

 private:
  struct Stopped {};

  void read(std::vector<Input> inputs);
  void track_frames(std::span<const Task> frames);
  void draw(const Image& frame, std::span<const TrackedPoint> points);
  void emit(const std::string& lines);
  void report(const Task& frame, const std::string& message);
  [[nodiscard]] bool draws() const { return !arguments_->drawing.path.empty(); }

  const TrackArguments* arguments_;
  const OutputSettings* settings_;
  Context context_;
  Tracker tracker_;
  OutputWriter writer_;
  std::optional<TempFile> csv_;
  ReadAccess read_access_;
  Trails trails_;
  Progress progress_;
  Poll poll_ = [] {
    if (stop_requested()) {
      throw Stopped();
    }
  };
  u64 frame_ = 0;  // The number of the next frame. Failed frames count too.
  u64 num_failed_ = 0;
  size_t num_known_ = 0;
  std::int64_t next_id_ = 0;
};

int FrameTracker::run(std::vector<Input> inputs) {
  for (const Input& input : inputs) {
    read_access_.restrict_to(input.path);
  }
  if (!arguments_->csv.empty() && arguments_->csv != kStandardStream) {
    writer_.check(arguments_->csv);
    csv_.emplace(Destination{arguments_->csv, read_access_}, arguments_->drawing.force);
  }
  if (draws()) {
    writer_.check(drawing_path(*arguments_, settings_->format, 0));
  }
  emit("frame,id,x,y\n");
  try {
    read(std::move(inputs));
  } catch (const Stopped&) {  // NOLINT(bugprone-empty-catch): this is how a live camera ends.
  }
  progress_.hide();
  if (csv_) {
    writer_.commit(*csv_);
    print(fmt::format("{} tracks through {} frames in {:.2f} s{}", next_id_, frame_,
                      progress_.seconds(),
                      num_failed_ > 0 ? fmt::format("; {} failed", num_failed_) : ""));
  }
  return num_failed_ > 0 ? kExitFailure : kExitSuccess;
}

void FrameTracker::read(std::vector<Input> inputs) {
  num_known_ = inputs.size();
  std::vector<Task> files;
  for (Input& input : inputs) {
    Task task{std::move(input.path), {}, std::move(input.error)};
    const std::optional<Error> unreadable = !task.is_pending() ? std::nullopt : failure_of([&] {
      // Standard input is not probed, so that a camera's first frame is tracked at once.
      task.data = std::make_unique<InputData>(task.input == kStandardStream
                                                  ? InputData{true, {}, std::nullopt}
                                                  : read_picture_or_stream(task.input, poll_));
    });
    if (unreadable) {
      task.set_error(*unreadable);
    }
    const bool has_frames = task.is_pending() && task.data->is_stream;
    if (has_frames || files.size() == kBatchFrames) {
      track_frames(std::exchange(files, {}));
    }
    if (!has_frames) {
      files.push_back(std::move(task));
      continue;
    }
    FrameReader reader(task, false);
    for (std::vector<Task> frames; !(frames = reader.take(kBatchFrames, poll_)).empty();) {
      track_frames(frames);
    }
  }
  track_frames(files);
}

void FrameTracker::track_frames(std::span<const Task> frames) {
  std::vector<Source> sources;
  for (const Task& frame : frames) {
    if (frame.is_pending()) {
      sources.push_back(Source::memory(frame.frame ? frame.frame->bytes : frame.data->bytes));
    }
  }
  const Batch batch = context_.decode(sources, {.mode = draws() ? Mode::rgb : Mode::gray,
                                                .dtype = settings_->dtype,
                                                .engine = settings_->engine,
                                                .poll = poll_});
  size_t next = 0;
  for (const Task& frame : frames) {
    poll_();
    std::string lines;
    const std::optional<Error> error = frame.error ? *frame.error : failure_of([&] {
      const Image& image = batch[next++];
      if (!image.warning().empty()) {
        report(frame, "warning: " + image.warning());
      }
      const std::vector<TrackedPoint> points =
          tracker_.update(image, {.engine = engine_after_decode(settings_->engine)}).to_vector();
      for (const auto& [id, x, y] : points) {
        fmt::format_to(std::back_inserter(lines), "{},{},{:.3f},{:.3f}\n", frame_, id, x, y);
        next_id_ = std::max(next_id_, id + 1);
      }
      if (draws()) {
        draw(image, points);
      }
    });
    emit(lines);
    if (error) {
      report(frame, message_of(*error));
      ++num_failed_;
    }
    ++frame_;
    progress_.show(frame_, std::max<size_t>(num_known_, frame_));
  }
}

void FrameTracker::draw(const Image& frame, std::span<const TrackedPoint> points) {
  const Image picture = frame.copy(Device::cpu());
  trails_.advance(points);
  trails_.draw(picture.view());
  write_picture(picture, {drawing_path(*arguments_, settings_->format, frame_), read_access_},
                *settings_, context_, writer_);
}

void FrameTracker::emit(const std::string& lines) {
  if (csv_) {
    csv_->append(as_bytes(lines));
    return;
  }
  progress_.hide();
  std::cout << lines;
  flush_output();
}

void FrameTracker::report(const Task& frame, const std::string& message) {
  progress_.hide();
  print_error(fmt::format("{}: frame {}: {}", frame.input, frame_, message));
}

}  // namespace

int track(const TrackArguments& arguments) {
  OutputArguments drawing = arguments.drawing;
  drawing.to = drawing.to.value_or(FileFormat{kCameraFormat});
  const OutputSettings settings = resolve_settings(drawing, false);
  if (drawing.path == kStandardStream) {
    fail(ErrorKind::invalid_argument, "the drawings need a folder, and not standard output");
  }
  std::vector<Input> inputs = find_sequence(arguments.inputs, drawing.path);
  for (const Input& input : inputs) {
    protect_input(input.path, arguments.csv);
    std::error_code ignored;
    if (std::filesystem::equivalent(std::filesystem::canonical(input.path, ignored).parent_path(),
                                    drawing.path, ignored) &&
        input.path != kStandardStream && !is_stream(input.path)) {
      fail(ErrorKind::invalid_argument, "the drawings need a folder apart from ", input.path);
    }
  }
  FrameTracker frame_tracker(arguments, settings);
  int status = kExitFailure;
  defer_signals([&] { status = frame_tracker.run(std::move(inputs)); });
  return status;
}

}  // namespace pixrush::cli
