// The steps of one call, grouped so that each group is one launch.
#include <algorithm>
#include <limits>
#include <map>

#include "core/fail.hpp"
#include "ops/pyramid/operators.hpp"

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
                                   size_t repeats, size_t multiprocessors) {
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
      divide_up(threads * repeats, kThreadsPerMultiprocessor * multiprocessors), 1, kMaxStripRows);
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

// A pyramid level with its pixel format.
struct Level {
  ImageRef ref{};
  int channels = 0;
  DType dtype = DType::uint8;
};

// A step may read what the steps of an earlier round wrote.
class Schedule {
 public:
  // Each step is repeated for this many images of a stack.
  explicit Schedule(size_t repeats) : repeats_(repeats) {}

  // Reserves a level in scratch memory, with the pixel format of `format` and the size of `size`.
  Level reserve(const Level& format, const Level& size) {
    const Rows& rows = size.ref.rows;
    const size_t pitch_bytes = round_up(size_of(format.dtype) * format.channels * rows.width, 16);
    const ImageRef ref{
        {nullptr, pitch_bytes, rows.width, rows.height}, bytes_, pitch_bytes * rows.height};
    bytes_ += ref.stack_stride_bytes * repeats_;
    return {ref, format.channels, format.dtype};
  }

  void reduce(int round, const Level& in, const Level& out) {
    const Variant variant{false, in.dtype, in.dtype, in.dtype == DType::uint8 ? in.channels : 0};
    groups_[{round, variant}].push_back({in.ref, {}, out.ref, out.channels, false});
  }

  // Either of `in` and `base` may be empty.
  void expand(int round, const Level& in, const Level& base, bool subtracts, const Level& out) {
    const DType from = base.ref.exists() ? base.dtype : in.dtype;
    const bool is_plain_bytes = from == DType::uint8 && !base.ref.exists();
    const Variant variant{true, from, out.dtype, is_plain_bytes ? out.channels : 0};
    groups_[{round, variant}].push_back({in.ref, base.ref, out.ref, out.channels, subtracts});
  }

  void run_on_cpu(const Host& host) const {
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

  void plan(gpu::LaunchPlan& launches) const {
    if (bytes_ > 0) {
      launches.reserve<u8>(bytes_);  // The only region starts at the workspace's base.
    }
    for (const auto& [key, steps] : groups_) {
      const Variant& variant = key.second;
      const StepBatch batch = launches.batch_params(
          tilings_of(steps, variant, repeats_, launches.multiprocessors()),
          [](const StepTiling& tiling) { return divide_up(threads_of(tiling), kThreads); },
          repeats_);
      launches.then(std::bind_front(launch_steps, batch, variant));
    }
  }

 private:
  size_t repeats_;
  std::map<std::pair<int, Variant>, std::vector<Step>> groups_;  // The key begins with the round.
  size_t bytes_ = 0;
};

// `strides_bytes` is empty unless the views are stacks.
std::vector<Level> levels_of(std::span<const ImageView> views,
                             std::span<const std::ptrdiff_t> strides_bytes, size_t image,
                             size_t num_images) {
  std::vector<Level> levels;
  for (size_t i = image; i < views.size(); i += num_images) {
    const size_t stride_bytes = strides_bytes.empty() ? 0 : strides_bytes[i];
    levels.push_back({{rows_of(views[i]), 0, stride_bytes}, views[i].channels, views[i].dtype});
  }
  return levels;
}

void add_gaussian(Schedule& schedule, const Level& image, const std::vector<Level>& out) {
  for (int i = 1; i < std::ssize(out); ++i) {
    schedule.reduce(i, i == 1 ? image : out[i - 1], out[i]);
  }
  schedule.expand(kMaxLevels, {}, image, false, out[0]);
}

// All differences are taken in one last round.
void add_laplacian(Schedule& schedule, Level gaussian, const std::vector<Level>& out) {
  for (int i = 0; i < std::ssize(out); ++i) {
    Level next;
    if (i + 1 < std::ssize(out)) {
      next = schedule.reserve(gaussian, out[i + 1]);
      schedule.reduce(i, gaussian, next);
    }
    schedule.expand(kMaxLevels, next, gaussian, true, out[i]);
    gaussian = next;
  }
}

void add_collapse(Schedule& schedule, const std::vector<Level>& levels, const Level& out) {
  Level sum = levels.size() > 1 ? levels.back() : Level{};
  for (int i = static_cast<int>(levels.size()) - 2; i > 0; --i) {
    const Level finer = schedule.reserve(levels[i], levels[i]);
    schedule.expand(-i, sum, levels[i], false, finer);
    sum = finer;
  }
  schedule.expand(0, sum, levels[0], false, out);
}

Schedule schedule_of(PyramidOp op, const Operands& operands, size_t num_images, ItemRange range) {
  const Stack& stack = operands.stack;
  Schedule schedule(stack.count);
  for (size_t i = range.first; i < range.end; ++i) {
    const std::vector<Level> in = levels_of(operands.in, stack.in_strides_bytes, i, num_images);
    const std::vector<Level> out = levels_of(operands.out, stack.out_strides_bytes, i, num_images);
    if (!out[0].ref.exists()) {
      continue;
    }
    switch (op) {
      case PyramidOp::down:
        schedule.reduce(0, in[0], out[0]);
        break;
      case PyramidOp::up:
        schedule.expand(0, in[0], {}, false, out[0]);
        break;
      case PyramidOp::gaussian:
        add_gaussian(schedule, in[0], out);
        break;
      case PyramidOp::laplacian:
        add_laplacian(schedule, in[0], out);
        break;
      case PyramidOp::collapse:
        add_collapse(schedule, in, out[0]);
        break;
    }
  }
  return schedule;
}

}  // namespace

void PyramidOperator::run_on_cpu(const Operands& operands, const Host& host) const {
  schedule_of(op_, operands, num_images_, {0, num_images_}).run_on_cpu(host);
}

void PyramidOperator::plan(const Operands& operands, ItemRange range,
                           gpu::LaunchPlan& launches) const {
  schedule_of(op_, operands, num_images_, range).plan(launches);
}

}  // namespace pixrush::ops::pyramid
