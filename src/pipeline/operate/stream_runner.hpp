// Runs operators' kernels on a caller's stream, with no wait for the host.
#pragma once

#include <memory>
#include <optional>

#include "core/views.hpp"
#include "ops/operator.hpp"
#include "pixrush/operators.hpp"
#include "runtime/storage.hpp"

namespace pixrush::pipeline {

// The GPU must be current for as long as the runner lives.
class StreamRunner {
 public:
  // A caller that will wait for the stream may offer to keep `staging` until then. Large tables
  // then take one copy from pinned memory.
  StreamRunner(std::shared_ptr<gpu::Resources> resources, Stream stream,
               std::optional<Workspace> workspace, std::vector<gpu::Block>* staging = nullptr);

  [[nodiscard]] Stream stream() const { return stream_; }
  [[nodiscard]] bool is_capturing() const { return capturing_; }
  // Lets the images be dropped while the work that is on the stream so far still reads them.
  void note_reads(std::span<const Image* const> images) const noexcept;
  // Packs the views in a new allocation, which may be dropped while the stream still uses it.
  // `repeats` is as for pack().
  [[nodiscard]] std::shared_ptr<detail::Storage> place(std::span<ImageView* const> views,
                                                       size_t repeats = 1) const;
  // Packs views that are needed only during this call. Returns null if they are placed in the
  // caller's workspace.
  [[nodiscard]] std::shared_ptr<detail::Storage> place_temporarily(
      std::span<ImageView* const> views, size_t repeats) const;

  void run(const ops::Operator& op, const ops::Operands& operands) const;
  void copy(std::span<const PixelCopy> copies) const;

 private:
  void run(const gpu::LaunchPlan& launches) const;

  std::shared_ptr<gpu::Resources> resources_;
  Stream stream_;
  std::optional<Workspace> workspace_;
  std::vector<gpu::Block>* staging_;
  bool capturing_;
  u64 stream_id_;  // It is 0 during a capture, when CUDA does not give the id.
};

}  // namespace pixrush::pipeline
