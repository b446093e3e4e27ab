#include "ops/features/optical_flow.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace pixrush::ops::features {
namespace {

// Measured by the track/hd/threads cases: only the smallest windows leave most of a warp idle.
Team faster_team(int window, size_t points, int multiprocessors) {
  const size_t min_points = (window <= 3 ? size_t{85} : size_t{200}) * multiprocessors;
  return window <= 5 && points >= min_points ? Team::thread : Team::warp;
}

// As many as fill the GPU, as far as their gradients stay within bounds.
u32 storing_blocks(const Strips& strips, u32 turns, int multiprocessors) {
  constexpr size_t kBlocksOfAMultiprocessor = 20;  // What its registers hold.
  constexpr size_t kMaxWords = 128 * kMiB / sizeof(u32);
  return std::min({size_t{turns}, kBlocksOfAMultiprocessor * multiprocessors,
                   kMaxWords / strips.words_of_block()});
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

size_t points_of_each(const TensorView& points, size_t pairs) {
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
  check_range("window", options.window, 3, kLargestWindow);
  check_range("levels", options.levels, 1, 32);
  check_range("iterations", options.iterations, 1, 1000);
  check_number("epsilon", options.epsilon, 0, INFINITY);
  check_number("min_eigenvalue", options.min_eigenvalue, 0, INFINITY);
  return {options.window, options.iterations, static_cast<float>(options.epsilon * options.epsilon),
          static_cast<float>(options.min_eigenvalue)};
}

void plan_following(const std::vector<FlowJob>& jobs, const FlowSettings& settings,
                    std::optional<Team> team, gpu::LaunchPlan& launches) {
  FlowLaunch all{};
  all.settings = settings;
  all.team = team.value_or(
      faster_team(settings.window, jobs.size() * jobs.front().count, launches.multiprocessors()));
  all.jobs = launches.batch_params<2>(jobs, [&](const FlowJob& job) {
    return divide_up(size_t{job.count} * static_cast<int>(all.team), static_cast<int>(Team::warp));
  });
  const Strips strips(settings.window, all.team);
  if (all.team == Team::thread || strips.rows > Strips::kMaxRowsInRegisters) {
    all.storing_blocks = storing_blocks(strips, all.jobs.blocks, launches.multiprocessors());
    all.gradients = launches.reserve<u32>(all.storing_blocks * strips.words_of_block());
  }
  launches.then(
      [all](gpu::Workspace workspace, Stream stream) { follow_points(all, workspace, stream); });
}

OpticalFlow::OpticalFlow(const ImageList& before, const ImageList& after, const TensorView& points,
                         const TrackOptions& options, std::optional<Team> team)
    : before_(&before),
      after_(&after),
      settings_(settings_of(options)),
      levels_(options.levels),
      team_(team) {
  check_frames(before, "first image");
  check_frames(after, "second image");
  check_sizes(before, after);
  points_each_ = points_of_each(points, before.size());
}

PyramidShape OpticalFlow::shape_of(const Operands& operands, size_t pair) const {
  const Frame frame = after_->ok(pair) ? frame_of(*before_, pair, operands.in[pair]) : Frame{};
  return pyramid_for(frame.rows, settings_.window, levels_);
}

template <class Place>
OpticalFlow::Jobs OpticalFlow::jobs_of(const Operands& operands, Part part,
                                       const Place& place) const {
  Jobs jobs;
  for (size_t i = part.first; i < part.end; ++i) {
    const PyramidShape shape = shape_of(operands, i);
    const size_t first = i * points_each_;
    const FlowJob job{.shape = shape,
                      .before = place(shape.bytes()),
                      .after = place(shape.bytes()),
                      .points = static_cast<const Point*>(operands.in_tensors[0].data) + first,
                      .count = static_cast<u32>(points_each_),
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
  constexpr size_t kBytesAtATime = 16 * kMiB;  // Enough for all threads, and still in the cache.
  const size_t pairs = pieces(operands);
  for (Part part{}; part.end < pairs; part.first = part.end) {
    size_t bytes = 1;
    for (; part.end < pairs && bytes < kBytesAtATime; ++part.end) {
      bytes += 2 * shape_of(operands, part.end).bytes();
    }
    const gpu::Block memory = host.scratch(bytes);
    u8* next = memory.get();
    const Jobs jobs = jobs_of(
        operands, part, [&](size_t size) { return Region<u8>{std::exchange(next, next + size)}; });
    make_pyramids(jobs.pyramids, host);
    follow_on_cpu(jobs.flows, settings_, host);
  }
}

void OpticalFlow::plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const {
  const Jobs jobs = jobs_of(operands, part, [&](size_t size) {
    return Region<u8>{.offset = launches.reserve<u8>(size)};
  });
  plan_pyramids(jobs.pyramids, launches);
  plan_following(jobs.flows, settings_, team_, launches);
}

}  // namespace pixrush::ops::features
