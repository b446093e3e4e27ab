#include "cli/io/frame_reader.hpp"

#include <filesystem>
#include <utility>

#include "core/fail.hpp"

namespace pixrush::cli {

void for_each_picture(const std::string& input, const std::function<bool(std::vector<u8>)>& take) {
  Task stream{
      input, {}, nullptr, nullptr, std::make_unique<InputData>(read_picture_or_stream(input, {}))};
  if (!stream.data->is_stream) {
    take(std::move(stream.data->bytes));
    return;
  }
  FrameReader reader(stream, false);
  for (std::vector<Task> tasks; !(tasks = reader.take(1, [] {})).empty();) {
    const Task& task = tasks.front();
    if (!task.frame) {
      throw Error(*task.error);
    }
    if (!task.error && !take(std::move(task.frame->bytes))) {
      return;
    }
  }
}

void release_frames(std::span<const Task> tasks) {
  for (const Task& task : tasks) {
    if (task.frame) {
      task.frame->bytes = std::vector<u8>();
    }
  }
}

// The reader reads only when no task is ready, so it holds little more than one block and one
// frame.
std::vector<Task> FrameReader::take(size_t max_tasks, const Poll& poll) {
  constexpr size_t kBatchBytes = 4 * kMiB;
  std::vector<Task> tasks;
  for (size_t bytes = 0; tasks.size() < max_tasks && bytes < kBatchBytes;) {
    if (!ready_.empty()) {
      bytes += ready_.front().frame ? ready_.front().frame->bytes.size() : 0;
      tasks.push_back(std::move(ready_.front()));
      ready_.pop_front();
      continue;
    }
    if (ended_) {
      break;
    }
    poll();
    bool has_data = true;
    if (const auto error = failure_of([&] { has_data = read_block(poll); })) {
      end_with(*error);
    }
    if (!has_data && !tasks.empty()) {
      break;
    }
  }
  return tasks;
}

bool FrameReader::read_block(const Poll& poll) {
  if (InputData* start = stream_->data.get(); !file_ && start != nullptr && start->pipe) {
    file_.emplace(std::move(*start->pipe));
    add(splitter_.feed(std::exchange(start->bytes, {})));
    return true;
  }
  if (!file_) {
    file_.emplace(open_input(stream_->input, Descriptor::Use::long_lived, poll));
  }
  std::vector<u8> block(64 << 10);
  const std::optional<size_t> bytes = read_some(*file_, block);
  if (!bytes) {
    return false;
  }
  ended_ = *bytes == 0;
  add(ended_ ? splitter_.finish() : splitter_.feed(Bytes(block).first(*bytes)));
  if (ended_ && next_index_ == 0) {
    fail(ErrorKind::not_an_image, "the stream holds no JPEG frame");
  }
  return true;
}

void FrameReader::add(std::vector<MjpegFrame> frames) {
  for (MjpegFrame& frame : frames) {
    add_truncated_frames(frame.index);
    Task& task = add_task(std::move(frame));
    std::error_code ignored;
    task.skipped = skip_existing_ && task.output != kStandardStream &&
                   std::filesystem::is_regular_file(task.output, ignored);
    ++num_complete_frames_;
  }
  add_truncated_frames(num_complete_frames_ + splitter_.dropped());
}

Task& FrameReader::add_task(MjpegFrame frame) {
  ++next_index_;
  std::string output = frame_output(stream_->output, frame.index);
  return ready_.emplace_back(stream_->input, std::move(output), nullptr,
                             std::make_unique<MjpegFrame>(std::move(frame)));
}

void FrameReader::add_truncated_frames(u64 end_index) {
  while (next_index_ < end_index) {
    add_task({{}, next_index_}).error = std::make_unique<Error>(
        ErrorKind::truncated, concat("the frame is cut short, or longer than ",
                                     MjpegSplitter::kDefaultMaxFrameBytes / kMiB, " MiB"));
  }
}

void FrameReader::end_with(const Error& error) {
  ready_.emplace_back(stream_->input, stream_->output, std::make_unique<Error>(error));
  ended_ = true;
}

}  // namespace pixrush::cli
