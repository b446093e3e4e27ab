// Runs the programs of any number of images. Round n has the nth pass of each, so that the launches
// do not multiply with the images.
#pragma once

#include <optional>

#include "ops/adjust/program.hpp"
#include "ops/operator.hpp"

namespace pixrush::ops::adjust {

struct Round {
  std::vector<ChainJob> chains;
  std::vector<SharpenJob> sharpenings;
  std::vector<BlurJob> blurs;
  std::vector<warp::WarpJob> warps;
};

class Schedule {
 public:
  // This schedule is for the CPU engine, whose workspace is memory from allocate().
  Schedule() = default;
  // Each image stands for a stack of `repeats`.
  Schedule(gpu::LaunchPlan& launches, size_t repeats) : launches_(&launches), repeats_(repeats) {}

  // Reserves an interleaved image in the workspace, whose rows start at multiples of four bytes.
  ImageRef reserve_image(const ImageView& shape);
  // Returns where the result will be, which without `out` is in the workspace. An input that lies
  // there may be overwritten.
  ImageRef add(const Program& program, const ImageView& shape, ImageRef in,
               const std::optional<ImageRef>& out);

  void add_launches() const;

  // The CPU engine takes a batch in parts, so that its memory stays bounded.
  [[nodiscard]] bool is_full() const { return host_layout_.bytes() > 128 * kMiB; }
  [[nodiscard]] gpu::Block allocate(const Host& host) const {
    return host.scratch(host_layout_.bytes());
  }
  void run_on_cpu(gpu::Workspace scratch, const Host& host) const;

 private:
  void add_pass(Round& round, const Program& program, const Program::Pass& pass, ImageRef in,
                ImageRef out);

  gpu::LaunchPlan* launches_ = nullptr;
  gpu::Layout host_layout_;
  size_t repeats_ = 1;
  std::vector<Round> rounds_;
  size_t histograms_ = 0;
};

}  // namespace pixrush::ops::adjust
