// Runs the call that a job describes, so that it can be timed.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "expect/job.hpp"
#include "gpu/driver/stream.hpp"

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
  void overlap_calls(int calls);
  void call(const RunOptions& run);
  u8* new_buffer(size_t bytes);

  Context* context_;
  Job job_;
  const ops::OperatorDescriptor* operator_;  // The descriptor, if the job is an operator's.
  MemoryKind memory_;
  Device device_;
  DecodeOptions decoding_{.exact = job_.exact, .device = device_};
  LoadOptions loading_ = load_options_of(job_);
  EncodeOptions encoding_;
  std::vector<std::vector<u8>> pageable_;
  std::vector<PinnedBuffer> pinned_;
  std::vector<Source> sources_;
  ops::SampleCall inputs_{context_, &job_};
  std::unique_ptr<gpu::OwnedStream> stream_;  // An operator whose result is on the GPU runs on it.
};

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Repeats a call for about `seconds`, after one to warm up, and returns the median of its times.
double median_seconds(const std::function<double()>& timed_call, double seconds);

}  // namespace pixrush::expect
