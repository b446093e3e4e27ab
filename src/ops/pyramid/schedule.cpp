#include "ops/pyramid/schedule.hpp"

#include <algorithm>
#include <limits>

#include "core/fail.hpp"

namespace pixrush::ops::pyramid {
namespace {

StepTiling tiling_of(const Step& step, const Variant& variant) {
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

size_t threads_of(const StepTiling& tiling) {
  return size_t{tiling.strips} * (tiling.groups + tiling.columns);
}

std::vector<StepTiling> tilings_of(const std::vector<Step>& steps, const Variant& variant,
                                   size_t multiprocessors) {
  // Long strips read fewer rows twice, but small levels need short ones to fill the GPU.
  constexpr size_t kMaxStripRows = 8;
  constexpr size_t kThreadsPerMultiprocessor = 1024;
  std::vector<StepTiling> tilings;
  tilings.reserve(steps.size());
  size_t threads = 0;
  for (const Step& step : steps) {
    threads += threads_of(tilings.emplace_back(tiling_of(step, variant)));
  }
  const size_t rows = std::clamp<size_t>(
      divide_up(threads, kThreadsPerMultiprocessor * multiprocessors), 1, kMaxStripRows);
  for (StepTiling& tiling : tilings) {
    tiling.strip_rows = rows;
    tiling.strips = divide_up(tiling.strips, rows);
    if (threads_of(tiling) > std::numeric_limits<int>::max()) {
      fail(ErrorKind::too_large, tiling.step.out.rows.width, " x ", tiling.step.out.rows.height,
           " pixels are too many for one launch");
    }
  }
  return tilings;
}

}  // namespace

Level level_of(const ImageView& view) { return {{rows_of(view), 0}, view.channels, view.dtype}; }

Level Schedule::reserve(const Level& format, const Level& size) {
  const Rows& rows = size.ref.rows;
  const size_t pitch_bytes = round_up(size_of(format.dtype) * format.channels * rows.width, 16);
  const ImageRef ref{{nullptr, pitch_bytes, rows.width, rows.height}, bytes_};
  bytes_ += pitch_bytes * rows.height;
  return {ref, format.channels, format.dtype};
}

void Schedule::reduce(int round, const Level& in, const Level& out) {
  const Variant variant{false, in.dtype, in.dtype, in.dtype == DType::uint8 ? in.channels : 0};
  groups_[{round, variant}].push_back({in.ref, {}, out.ref, out.channels, false});
}

void Schedule::expand(int round, const Level& in, const Level& base, bool subtracts,
                      const Level& out) {
  const DType from = base.ref.exists() ? base.dtype : in.dtype;
  const bool is_plain_bytes = from == DType::uint8 && !base.ref.exists();
  const Variant variant{true, from, out.dtype, is_plain_bytes ? out.channels : 0};
  groups_[{round, variant}].push_back({in.ref, base.ref, out.ref, out.channels, subtracts});
}

void Schedule::run_on_cpu(const Host& host) const {
  constexpr int kMinBandRows = 16;  // In EXPAND, each band filters two extra rows horizontally.
  const gpu::Block memory = bytes_ > 0 ? host.scratch(bytes_) : nullptr;
  for (const auto& group : groups_) {
    const Variant& variant = group.first.second;
    const std::vector<Step>& steps = group.second;
    std::vector<ImageView> results;
    results.reserve(steps.size());
    for (const Step& step : steps) {
      const Rows& out = step.out.rows;
      results.push_back({nullptr, out.width, out.height, step.channels, variant.to});
    }
    host.for_each_band(results, kMinBandRows, [&](const Band& band) {
      run_step_on_cpu(steps[band.image], variant, memory.get(), band, host);
    });
  }
}

void Schedule::plan(gpu::LaunchPlan& launches) const {
  if (bytes_ > 0) {
    launches.reserve<u8>(bytes_);  // The only region starts at the workspace's base.
  }
  for (const auto& [key, steps] : groups_) {
    const Variant& variant = key.second;
    const StepBatch batch = launches.batch_params(
        tilings_of(steps, variant, launches.multiprocessors()),
        [](const StepTiling& tiling) { return divide_up(threads_of(tiling), kThreads); });
    launches.then(std::bind_front(launch_steps, batch, variant));
  }
}

}  // namespace pixrush::ops::pyramid
