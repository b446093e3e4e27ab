#include "gpu/transfer/launch_plan.hpp"

#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "gpu/transfer/launch.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::gpu {

void LaunchPlan::run(u8* memory, Stream stream, u8* pinned) const {
  const Workspace workspace{memory + tables_.size()};
  if (bytes() > 0) {
    driver::mark_uninitialized_on(stream, memory, tables_.size());
    layout_.guard(workspace, stream);
    if (pinned != nullptr) {
      std::ranges::copy(tables_, pinned);
      copy_soon({memory, pinned, tables_.size()}, true, stream);
    } else {
      upload_by_params(memory, tables_.data(), tables_.size(), stream);
    }
  }
  for (const Step& step : steps_) {
    step(workspace, stream);
  }
}

u32 LaunchPlan::add_blocks(u32 before, size_t blocks) {
  if (before + blocks > std::numeric_limits<int>::max()) {
    fail(ErrorKind::too_large, "the batch is too large for one launch; give fewer images");
  }
  return before + blocks;
}

size_t LaunchPlan::add_table(const void* entries, size_t bytes) {
  tables_.insert(tables_.begin(), round_up(bytes, Layout::kAlignment), 0);
  std::copy_n(static_cast<const u8*>(entries), bytes, tables_.begin());
  return -tables_.size();
}

}  // namespace pixrush::gpu
