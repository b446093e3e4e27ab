#include "ops/features/optical_flow.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace pixrush::ops::features {
namespace {

// The thresholds come from the benchmark's track/hd/threads cases. Only the smallest windows leave
// a warp largely idle.
ThreadGroup faster_group(int window, size_t points, int multiprocessors) {
  const size_t min_points = (window <= 3 ? size_t{85} : size_t{200}) * multiprocessors;
  return window <= 5 && points >= min_points ? ThreadGroup::thread : ThreadGroup::warp;
}

// Returns enough blocks to fill the GPU, as far as their gradients fit in kMaxWords.
u32 persistent_blocks(const Strips& strips, u32 work_items, int multiprocessors) {
  constexpr size_t kBlocksPerMultiprocessor = 20;  // Registers limit the occupancy to this.
  constexpr size_t kMaxWords = 128 * kMiB / sizeof(u32);
  return std::min({size_t{work_items}, kBlocksPerMultiprocessor * multiprocessors,
                   kMaxWords / strips.words_per_block()});
}

void check_sizes(const ImageList& before, const ImageList& after) {
  if (before.size() != after.size()) {
    fail(ErrorKind::invalid_argument, "there are ", before.size(), " images before and ",
         after.size(), " after");
  }
  for (size_t i = 0; i < before.size(); ++i) {
    if (!before.ok(i) || !after.ok(i)) {
      continue;
    }
    const Image& first = before.at(i);
    const Image& second = after.at(i);
    if (first.width() != second.width() || first.height() != second.height()) {
      fail(ErrorKind::invalid_argument, "image ", i, " is ", first.width(), " x ", first.height(),
           " before and ", second.width(), " x ", second.height(), " after");
    }
  }
}

size_t points_per_pair(const TensorView& points, size_t pairs) {
  const std::vector<std::int64_t>& shape = points.shape;
  const bool has_pairs = shape.size() == 3 ? shape[0] == static_cast<std::int64_t>(pairs)
                                           : shape.size() == 2 && pairs == 1;
  if (!has_pairs || shape.back() != 2 || points.dtype != DType::float32) {
    std::string sizes;
    for (const std::int64_t size : shape) {
      sizes += concat(sizes.empty() ? "" : " x ", size);
    }
    fail(ErrorKind::invalid_argument, "the points are ", sizes, " of ", to_string(points.dtype),
         ", and must be ", pairs == 1 ? "K x 2 or " : "", pairs, " x K x 2 of float32");
  }
  return shape[shape.size() - 2];
}

}  // namespace

FlowSettings settings_of(const TrackOptions& options) {
  check_range("window", options.window, 3, kMaxWindow);
  check_range("levels", options.levels, 1, 32);
  check_range("iterations", options.iterations, 1, 1000);
  check_number("epsilon", options.epsilon, 0, INFINITY);
  check_number("min_eigenvalue", options.min_eigenvalue, 0, INFINITY);
  return {options.window, options.iterations, static_cast<float>(options.epsilon * options.epsilon),
          static_cast<float>(options.min_eigenvalue)};
}

void plan_tracking(const std::vector<FlowJob>& jobs, const FlowSettings& settings,
                   std::optional<ThreadGroup> group, gpu::LaunchPlan& launches) {
  FlowLaunch params{};
  params.settings = settings;
  params.group = group.value_or(
      faster_group(settings.window, jobs.size() * jobs.front().count, launches.multiprocessors()));
  params.jobs = launches.batch_params<2>(jobs, [&](const FlowJob& job) {
    return divide_up(size_t{job.count} * static_cast<int>(params.group),
                     static_cast<int>(ThreadGroup::warp));
  });
  const Strips strips(settings.window, params.group);
  if (params.group == ThreadGroup::thread || strips.rows > Strips::kMaxRowsInRegisters) {
    params.persistent_blocks =
        persistent_blocks(strips, params.jobs.blocks, launches.multiprocessors());
    params.gradients = launches.reserve<u32>(params.persistent_blocks * strips.words_per_block());
  }
  launches.then(std::bind_front(track_points, params));
}

OpticalFlow::OpticalFlow(const ImageList& before, const ImageList& after, const TensorView& points,
                         const TrackOptions& options, std::optional<ThreadGroup> group)
    : before_(&before),
      after_(&after),
      settings_(settings_of(options)),
      levels_(options.levels),
      group_(group) {
  check_frames(before, "first image");
  check_frames(after, "second image");
  check_sizes(before, after);
  points_per_pair_ = points_per_pair(points, before.size());
}

PyramidShape OpticalFlow::shape_of(const Operands& operands, size_t pair) const {
  const Frame frame = after_->ok(pair) ? frame_of(*before_, pair, operands.in[pair]) : Frame{};
  return pyramid_for(frame.rows, settings_.window, levels_);
}

template <class Allocate>
OpticalFlow::Jobs OpticalFlow::jobs_of(const Operands& operands, ItemRange range,
                                       const Allocate& allocate) const {
  Jobs jobs;
  for (size_t i = range.first; i < range.end; ++i) {
    const PyramidShape shape = shape_of(operands, i);
    const size_t first = i * points_per_pair_;
    const FlowJob job{.shape = shape,
                      .before = allocate(shape.bytes()),
                      .after = allocate(shape.bytes()),
                      .points = static_cast<const Point*>(operands.in_tensors[0].data) + first,
                      .count = static_cast<u32>(points_per_pair_),
                      .moved = {static_cast<Point*>(operands.out_tensors[0].data) + first},
                      .found = {static_cast<u8*>(operands.out_tensors[1].data) + first},
                      .residuals = {static_cast<float*>(operands.out_tensors[2].data) + first}};
    jobs.flows.push_back(job);
    jobs.pyramids.push_back({frame_of(*before_, i, operands.in[i]), shape, job.before});
    jobs.pyramids.push_back(
        {frame_of(*after_, i, operands.in[before_->size() + i]), shape, job.after});
  }
  return jobs;
}

void OpticalFlow::run_on_cpu(const Operands& operands, const Host& host) const {
  constexpr size_t kChunkBytes = 16 * kMiB;  // A chunk occupies all threads, yet fits the cache.
  const size_t pairs = item_count(operands);
  for (ItemRange range{}; range.end < pairs; range.first = range.end) {
    size_t bytes = 1;
    for (; range.end < pairs && bytes < kChunkBytes; ++range.end) {
      bytes += 2 * shape_of(operands, range.end).bytes();
    }
    const gpu::Block memory = host.scratch(bytes);
    u8* next = memory.get();
    const Jobs jobs = jobs_of(
        operands, range, [&](size_t size) { return Region<u8>{std::exchange(next, next + size)}; });
    make_pyramids(jobs.pyramids, host);
    track_on_cpu(jobs.flows, settings_, host);
  }
}

void OpticalFlow::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  const Jobs jobs = jobs_of(operands, range, [&](size_t size) {
    return Region<u8>{.offset = launches.reserve<u8>(size)};
  });
  plan_pyramids(jobs.pyramids, launches);
  plan_tracking(jobs.flows, settings_, group_, launches);
}

}  // namespace pixrush::ops::features
