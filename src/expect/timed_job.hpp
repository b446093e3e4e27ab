// Runs the call that a job describes, so that it can be timed.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gpu/driver/stream.hpp"
#include "ops/descriptor.hpp"

namespace pixrush::expect {

class TimedJob {
 public:
  // The job must have files in memory. Each image gets its own buffer, in the job's kind of memory.
  TimedJob(Context& context, Job job);
  TimedJob(const TimedJob&) = delete;
  TimedJob& operator=(const TimedJob&) = delete;

  // Times one call until its result is complete. For an overlapped job, returns the mean of
  // several.
  double seconds(Engine engine);

 private:
  void prepare_files();
  void prepare_pixels();
  void overlap_calls(Engine engine, int calls);
  void call(const RunOptions& run);
  [[nodiscard]] DecodeOptions decode_options(Engine engine) const;
  [[nodiscard]] LoadOptions load_options(Engine engine) const;
  [[nodiscard]] EncodeOptions encode_options(Engine engine) const;
  u8* new_buffer(size_t bytes);

  Context* context_;
  Job job_;
  const ops::OperatorDescriptor* operator_;  // It is null unless the job is an operator's.
  MemoryKind memory_;
  Device device_;
  Mode mode_ = Mode::rgb;
  std::vector<std::vector<u8>> pageable_;
  std::vector<PinnedBuffer> pinned_;
  std::vector<Source> sources_;
  ops::SampleCall inputs_{context_, &job_};
  std::unique_ptr<gpu::OwnedStream> stream_;  // An operator whose result is on the GPU runs on it.
};

// Repeats a call for about `seconds`, after one to warm up, and returns the median of its times.
double median_seconds(const std::function<double()>& timed_call, double seconds);

}  // namespace pixrush::expect
