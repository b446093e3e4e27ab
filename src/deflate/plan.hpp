// Inflates a list of zlib streams on the GPU, as a part of a decoder's own plan. The two plans
// share one workspace, one upload, one clearing kernel and one array of reports.
#pragma once

#include <span>
#include <vector>

#include "deflate/job.hpp"
#include "gpu/memory/layout.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::flate {

struct Input {
  Offset<u8> data;        // Aligned to 16 bytes, and followed by kStreamPaddingBytes zeros.
  size_t bytes;           // More than kZlibHeaderBytes, and at most kMaxStreamBytes.
  size_t inflated_bytes;  // From 1 to kMaxInflatedBytes.
};

// Call reserve_zeroed(), append_to(), clear() and launch() once each, in that order.
class InflatePlan {
 public:
  // Reserves the outputs and the intermediate arrays.
  InflatePlan(std::span<const Input> inputs, gpu::Layout& layout);

  // Reserves the memory that clear() zeroes, and returns `caller_bytes` of it for the caller's use.
  Offset<u8> reserve_zeroed(gpu::Layout& layout, size_t caller_bytes);
  // Adds the plan's tables at `end`, and advances `end`. The plan must live until they are staged.
  void append_to(gpu::Upload& upload, size_t& end);

  void clear(gpu::Workspace workspace, Stream stream);
  // Inflates the streams, which the CUDA stream's earlier work must have put in the workspace.
  void launch(Stream stream) const;

  [[nodiscard]] const StreamInfo& info(size_t index) const { return streams_[index]; }
  // Returns the array that has a report for each stream.
  [[nodiscard]] Offset<Report> reports() const { return job_.reports; }

 private:
  void add_stream(const Input& input, size_t all_inflated_bytes, gpu::Layout& layout);

  Job job_{};
  std::vector<StreamInfo> streams_;
  TaskLists<std::vector<gpu::Task>> tasks_;
};

}  // namespace pixrush::flate
