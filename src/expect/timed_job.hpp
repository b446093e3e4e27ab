// A job made real, so that it can be timed.
#pragma once

#include <functional>
#include <vector>

#include "gpu/driver/stream.hpp"
#include "pixrush/context.hpp"

namespace pixrush {

class TimedJob {
 public:
  // The job must have files in memory. Each image gets a buffer of its own, where the job says.
  TimedJob(Context& context, Job job);

  // One call until its result is there, or for a job that overlaps the mean of several.
  double seconds(Engine engine);

 private:
  void lay_out_files();
  void lay_out_pixels();
  void overlap_calls(Engine engine, int calls);
  void operate(const RunOptions& run);
  [[nodiscard]] DecodeOptions decode_options(Engine engine) const;
  [[nodiscard]] LoadOptions load_options(Engine engine) const;
  [[nodiscard]] EncodeOptions encode_options(Engine engine) const;
  u8* new_buffer(size_t bytes);

  Context* context_;
  Job job_;
  MemoryKind memory_;
  Device device_;
  Mode mode_ = Mode::rgb;
  std::vector<std::vector<u8>> pageable_;
  std::vector<PinnedBuffer> pinned_;
  std::vector<Source> sources_;
  ImageList images_;
  ImageList partners_;  // Targets, or the next frames.
  std::vector<ImageList> levels_;
  std::vector<Tensor> points_;
  std::unique_ptr<gpu::OwnedStream> owned_stream_;  // For an operator whose result is on the GPU.
};

// The middle of some times of a call that is made for about `seconds`, after a first to warm up.
double median_seconds(const std::function<double()>& timed_call, double seconds);

}  // namespace pixrush
