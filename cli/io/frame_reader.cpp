#include "cli/io/frame_reader.hpp"

#include <filesystem>
#include <utility>

#include "core/fail.hpp"

namespace pixrush::cli {

void for_each_picture(const std::string& input, const std::function<bool(std::vector<u8>)>& take) {
  Task stream{
      input, {}, nullptr, nullptr, std::make_unique<Reading>(read_picture_or_stream(input, {}))};
  if (!stream.reading->is_stream) {
    take(std::move(stream.reading->bytes));
    return;
  }
  FrameReader reader(stream, false);
  for (std::vector<Task> tasks; !(tasks = reader.take(1, [] {})).empty();) {
    const Task& task = tasks.front();
    if (!task.frame) {
      throw Error(*task.refusal);
    }
    if (!task.refusal && !take(std::move(task.frame->bytes))) {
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

// It reads only when no task is ready, so it holds little more than one piece and one frame.
std::vector<Task> FrameReader::take(size_t max_tasks, const Poll& poll) {
  constexpr size_t kAmpleBytes = 4 * kMiB;
  std::vector<Task> tasks;
  for (size_t bytes = 0; tasks.size() < max_tasks && bytes < kAmpleBytes;) {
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
    bool is_flowing = true;
    if (const auto error = failure_of([&] { is_flowing = read_piece(poll); })) {
      end_with(*error);
    }
    if (!is_flowing && !tasks.empty()) {
      break;
    }
  }
  return tasks;
}

bool FrameReader::read_piece(const Poll& poll) {
  if (Reading* start = stream_->reading.get(); !file_ && start != nullptr && start->rest) {
    file_.emplace(std::move(*start->rest));
    add(splitter_.feed(std::exchange(start->bytes, {})));
    return true;
  }
  if (!file_) {
    file_.emplace(open_input(stream_->input, Descriptor::Use::lasting, poll));
  }
  std::vector<u8> piece(64 << 10);
  const std::optional<size_t> bytes = read_some(*file_, piece);
  if (!bytes) {
    return false;
  }
  ended_ = *bytes == 0;
  add(ended_ ? splitter_.finish() : splitter_.feed(Bytes(piece).first(*bytes)));
  if (ended_ && next_index_ == 0) {
    fail(ErrorKind::not_an_image, "the stream holds no JPEG frame");
  }
  return true;
}

void FrameReader::add(std::vector<MjpegFrame> frames) {
  for (MjpegFrame& frame : frames) {
    add_cut_frames(frame.index);
    Task& task = add_task(std::move(frame));
    std::error_code absent;
    task.skipped = skip_existing_ && task.output != kStandardStream &&
                   std::filesystem::is_regular_file(task.output, absent);
    ++whole_frames_;
  }
  add_cut_frames(whole_frames_ + splitter_.dropped());
}

Task& FrameReader::add_task(MjpegFrame frame) {
  ++next_index_;
  std::string output = frame_output(stream_->output, frame.index);
  return ready_.emplace_back(stream_->input, std::move(output), nullptr,
                             std::make_unique<MjpegFrame>(std::move(frame)));
}

void FrameReader::add_cut_frames(u64 end_index) {
  while (next_index_ < end_index) {
    add_task({{}, next_index_}).refusal = std::make_unique<Error>(
        ErrorKind::truncated, concat("the frame is cut short, or longer than ",
                                     MjpegSplitter::kDefaultMaxFrameBytes / kMiB, " MiB"));
  }
}

void FrameReader::end_with(const Error& error) {
  ready_.emplace_back(stream_->input, stream_->output, std::make_unique<Error>(error));
  ended_ = true;
}

}  // namespace pixrush::cli
