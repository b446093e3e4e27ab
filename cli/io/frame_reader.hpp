// Splits a Motion JPEG file or pipe into a task for each frame, a few frames at a time.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "cli/io/task.hpp"
#include "core/file.hpp"

namespace pixrush::cli {

// Calls take(file) for a single picture, or for each complete frame of a stream until it returns
// false. Throws if the input cannot be read or has no frame.
void for_each_picture(const std::string& input, const std::function<bool(std::vector<u8>)>& take);

// Frees the bytes of finished frames, whose tasks may wait a long time to be reported.
void release_frames(std::span<const Task> tasks);

class FrameReader {
 public:
  // The reader takes over the bytes that the task has already read from a pipe.
  FrameReader(const Task& stream, bool skip_existing)
      : stream_(&stream), skip_existing_(skip_existing) {}

  // Returns the next tasks, or none at the end. A truncated frame or a read error becomes a task
  // with an error. An exception from `poll` cancels the call.
  std::vector<Task> take(size_t max_tasks, const Poll& poll);

 private:
  // Returns false if no data is available yet.
  bool read_block(const Poll& poll);
  void add(std::vector<MjpegFrame> frames);
  Task& add_task(MjpegFrame frame);
  void add_truncated_frames(u64 end_index);
  void end_with(const Error& error);

  const Task* stream_;
  bool skip_existing_;
  std::optional<Descriptor> file_;
  MjpegSplitter splitter_;
  std::deque<Task> ready_;
  u64 next_index_ = 0;
  u64 num_complete_frames_ = 0;
  bool ended_ = false;
};

}  // namespace pixrush::cli
