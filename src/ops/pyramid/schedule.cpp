#include "ops/pyramid/schedule.hpp"

#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "ops/pyramid/cpu.hpp"

namespace pixrush::ops::pyramid {
namespace {

Walk walk_of(const Step& step, const Variant& variant) {
  const Rows& out = step.out.rows;
  const int scale = variant.is_up ? 2 : 1;
  const int inner_groups = out.width / scale / kGroupPixels - 2 * kMarginGroups;
  const u32 groups = variant.byte_channels > 0 ? std::max(inner_groups, 0) : 0;
  return {.step = step,
          .strip_rows = 1,
          .strips = divide_up<u32>(out.height, scale),
          .groups = groups,
          .columns = (out.width - groups * kGroupPixels * scale) * step.channels};
}

size_t threads_of(const Walk& walk) { return size_t{walk.strips} * (walk.groups + walk.columns); }

std::vector<Walk> walks_of(const std::vector<Step>& steps, const Variant& variant,
                           size_t multiprocessors) {
  // Long strips read fewer rows twice, but small levels need short ones to fill the GPU.
  constexpr size_t kMaxStripRows = 8;
  constexpr size_t kThreadsPerMultiprocessor = 1024;
  std::vector<Walk> walks;
  walks.reserve(steps.size());
  size_t threads = 0;
  for (const Step& step : steps) {
    threads += threads_of(walks.emplace_back(walk_of(step, variant)));
  }
  const size_t rows = std::clamp<size_t>(
      divide_up(threads, kThreadsPerMultiprocessor * multiprocessors), 1, kMaxStripRows);
  for (Walk& walk : walks) {
    walk.strip_rows = rows;
    walk.strips = divide_up(walk.strips, rows);
    if (threads_of(walk) > std::numeric_limits<int>::max()) {
      fail(ErrorKind::too_large, walk.step.out.rows.width, " x ", walk.step.out.rows.height,
           " pixels are too many for one launch");
    }
  }
  return walks;
}

}  // namespace

Level level_of(const ImageView& view) { return {{rows_of(view), 0}, view.channels, view.dtype}; }

Level Schedule::reserve(const Level& like, int width, int height) {
  const size_t pitch_bytes = round_up(size_of(like.dtype) * like.channels * width, 16);
  const Place place{{nullptr, pitch_bytes, width, height}, bytes_};
  bytes_ += pitch_bytes * height;
  return {place, like.channels, like.dtype};
}

void Schedule::reduce(int round, const Level& in, const Level& out) {
  add(round, {false, in.dtype, in.dtype, in.dtype == DType::uint8 ? in.channels : 0},
      {in.place, {}, out.place, out.channels, false});
}

void Schedule::enlarge(int round, const Level& in, const Level& base, bool subtracts,
                       const Level& out) {
  const DType from = base.place.exists() ? base.dtype : in.dtype;
  const bool takes_bytes = from == DType::uint8 && !base.place.exists();
  add(round, {true, from, out.dtype, takes_bytes ? out.channels : 0},
      {in.place, base.place, out.place, out.channels, subtracts});
}

void Schedule::add(int round, const Variant& variant, const Step& step) {
  Group& group = groups_[{round, variant.is_up, variant.from, variant.to, variant.byte_channels}];
  group.variant = variant;
  group.steps.push_back(step);
}

void Schedule::run_on_cpu(const Host& host) const {
  constexpr int kMinBandRows = 16;  // Going up, a band widens two rows more than it has.
  const gpu::Block memory = bytes_ > 0 ? host.scratch(bytes_) : nullptr;
  for (const auto& entry : groups_) {
    const Group& group = entry.second;
    std::vector<ImageView> results;
    results.reserve(group.steps.size());
    for (const Step& step : group.steps) {
      const Rows& out = step.out.rows;
      results.push_back({nullptr, out.width, out.height, step.channels, group.variant.to});
    }
    host.for_each_band(results, kMinBandRows, [&](const Band& band) {
      take_step(group.steps[band.image], group.variant, memory.get(), band, host);
    });
  }
}

void Schedule::plan(gpu::LaunchPlan& launches) const {
  if (bytes_ > 0) {
    launches.reserve<u8>(bytes_);  // As the only region, it starts at the workspace's base.
  }
  for (const auto& [key, group] : groups_) {
    const Walks all = launches.batch_params(
        walks_of(group.steps, group.variant, launches.multiprocessors()),
        [](const Walk& walk) { return divide_up(threads_of(walk), kThreads); });
    launches.then([all, variant = group.variant](gpu::Workspace workspace, Stream stream) {
      take_steps(all, variant, workspace, stream);
    });
  }
}

}  // namespace pixrush::ops::pyramid
