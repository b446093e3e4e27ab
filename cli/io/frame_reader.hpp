// From a Motion JPEG file or pipe to a task for each frame, a few at a time.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "cli/io/task.hpp"
#include "core/file.hpp"

namespace pixrush::cli {

// Calls take(file) for a picture, or for each whole frame of a stream while it returns true. Throws
// if the input cannot be read, or has no frame.
void for_each_picture(const std::string& input, const std::function<bool(std::vector<u8>)>& take);

// Frees the bytes of frames that are done, since their report may have to wait.
void release_frames(std::span<const Task> tasks);

class FrameReader {
 public:
  // It takes over what the task has read of a pipe.
  FrameReader(const Task& stream, bool skip_existing)
      : stream_(&stream), skip_existing_(skip_existing) {}

  // Empty at the end. A frame that is cut, or a stream that cannot be read, is a task with a
  // refusal. What `poll` throws ends the call.
  std::vector<Task> take(size_t max_tasks, const Poll& poll);

 private:
  // Returns whether there was anything to read yet.
  bool read_piece(const Poll& poll);
  void add(std::vector<MjpegFrame> frames);
  Task& add_task(MjpegFrame frame);
  void add_cut_frames(u64 end_index);
  void end_with(const Error& error);

  const Task* stream_;
  bool skip_existing_;
  std::optional<Descriptor> file_;
  MjpegSplitter splitter_;
  std::deque<Task> ready_;
  u64 next_index_ = 0;
  u64 whole_frames_ = 0;
  bool ended_ = false;
};

}  // namespace pixrush::cli
