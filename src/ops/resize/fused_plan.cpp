#include "ops/resize/fused_plan.hpp"

#include <algorithm>
#include <limits>

#include "ops/operator.hpp"

namespace pixrush::ops::resize {
namespace {

constexpr FusedShape kLargestShape = kFusedShapes[kFusedShapeCount - 1];

int depth_of(const Window& x) {
  return static_cast<int>(divide_up<size_t>(x.reach(kTileOutputs) + size_t{kQuadSamples} - 1, 16));
}

// Returns the most steps that this many rows may lie in.
int max_steps(int rows) { return (rows - 2 + kStepRows) / kStepRows + 1; }

// Returns the most rows for which a block's vertical weights fit their part of shared memory.
int max_block_rows(const Window& y) {
  constexpr int kMaxQuads = 704;
  const int fitting = kMaxQuads / WeightTables::quads_of(y, TableFormat::chunks) / 2 * 2;
  return y.count < fitting ? round_up(y.count, 2) : fitting;
}

// Chooses the rows of a block so that few steps and tiles are partly used, and the GPU has enough
// blocks. The tallest image stands for all. Costs are rough cycles of a warp on an H100.
int choose_block_rows(std::span<const FusedJob> jobs, size_t repeats, int multiprocessors) {
  const Window& y =
      std::ranges::max_element(jobs, {}, [](const FusedJob& job) { return job.y.span; })->y;
  int depth = 0;
  float strips = 0;
  for (const FusedJob& job : jobs) {
    depth = std::max<int>(depth, job.depth);
    strips += static_cast<float>(divide_up<size_t>(job.x.count, kTileOutputs) * repeats);
  }
  const auto cost = [&](int rows) {
    const int steps = (y.reach(rows) + kStepRows - 2) / kStepRows;
    return static_cast<float>(
        rows == 0 ? 0 : 400 + steps * (300 + 130 * depth) + divide_up(rows, kTileOutputs) * 300);
  };
  const float strips_per_scheduler = strips / static_cast<float>(4 * multiprocessors);
  const float warps_to_hide_latency = depth > 4 ? 1.6F : 4;
  int best_rows = kTileOutputs;
  float best_time = std::numeric_limits<float>::infinity();
  for (int rows = kTileOutputs, max_rows = max_block_rows(y); rows <= max_rows; rows += 2) {
    const float block = cost(rows);
    const int whole_blocks = y.count / rows;
    const float strip = static_cast<float>(whole_blocks) * block + cost(y.count % rows);
    const float time =
        std::max(strips_per_scheduler * strip, warps_to_hide_latency * block) + block / 2;
    if (time < best_time) {
      best_time = time;
      best_rows = rows;
    }
  }
  return best_rows;
}

// Returns the most steps that one of the job's tiles reads, or 2 if that is more.
int slots_of(const FusedJob& job) {
  const Window& y = job.y;
  const int bound = max_steps(y.reach(kTileOutputs));
  int slots = 2;
  for (int top = 0, rows = 0; top < y.count && slots < bound; top += rows) {
    rows = std::min<int>(job.block_rows, y.count - top);
    const int base = y.base(top);
    for (int row = 0; row < rows; row += kTileOutputs) {
      const int end = y.end(top + std::min(row + kTileOutputs, rows) - 1);
      slots = std::max(slots,
                       (end - 1 - base) / kStepRows + 1 - (y.first(top + row) - base) / kStepRows);
    }
  }
  return slots;
}

int shape_for(const FusedJob& job, int channels, bool has_signed_digits) {
  // In a narrower image, too many warps of the last wide block might be idle.
  constexpr int kMinWideColumns = 512;
  const int slots = slots_of(job);
  const auto suits = [&](int index) {
    const FusedShape& shape = kFusedShapes[index];
    return has_kernel(index, channels, has_signed_digits) && shape.depth >= job.depth &&
           shape.slots >= slots &&
           (shape.warps == kLargestShape.warps || job.x.count >= kMinWideColumns ||
            job.x.count % shape.columns() == 0);
  };
  int index = 0;
  while (index + 1 < kFusedShapeCount && !suits(index)) {
    ++index;
  }
  return index;
}

u8 guarded_rows_of(const ImageRef& in, int channels) {
  constexpr size_t kChunkBytes = 16;
  const size_t end =
      in.address + (in.height - 1) * in.pitch_bytes + static_cast<size_t>(in.width) * channels;
  return (end | in.stack_stride_bytes) % kChunkBytes == 0
             ? 0
             : divide_up(kChunkBytes - 1, in.pitch_bytes);
}

FusedJob job_for(const PendingPasses& image) {
  FusedJob job{};
  job.in = image.in;
  job.out = image.out;
  job.x = Window::of(image.horizontal, image.in.width);
  job.y = Window::of(image.vertical, image.in.height);
  job.depth = depth_of(job.x);
  job.guarded_rows = guarded_rows_of(image.in, image.channels);
  job.flips = image.flips;
  job.premultiplies = image.premultiplies;
  job.unpremultiplies = image.unpremultiplies;
  return job;
}

// Completes the jobs for their shape, and returns the shared memory that they need.
u32 lay_out(std::span<FusedJob> jobs, const FusedShape& shape, int channels) {
  int shared_bytes = 0;
  for (FusedJob& job : jobs) {
    const int row_bytes =
        (job.x.reach(shape.columns()) + kQuadSamples - 1) * channels + shape.alignment() - 1;
    // An odd multiple avoids bank conflicts.
    job.ring_pitch_bytes = (divide_up(row_bytes, shape.alignment()) | 1) * shape.alignment();
    job.blocks_across = divide_up<size_t>(job.x.count, shape.columns());
    shared_bytes = std::max(shared_bytes, FusedLayout(job, shape, channels).bytes);
  }
  return shared_bytes;
}

// The jobs of one launch.
struct JobGroup {
  std::vector<FusedJob> jobs;
  size_t pixels = 0;
};
using JobGroups =
    std::map<std::pair<int, int>, JobGroup>;  // The key is the channels and the shape.

// A small launch of its own takes longer than its images take in a larger shape.
void merge_small_groups(JobGroups& groups) {
  constexpr size_t kMinLaunchPixels = size_t{8} << 20;
  for (auto group = groups.begin(); group != groups.end();) {
    const auto next = std::next(group);
    if (next != groups.end() && next->first.first == group->first.first &&
        group->second.pixels < kMinLaunchPixels) {
      next->second.jobs.insert(next->second.jobs.end(), group->second.jobs.begin(),
                               group->second.jobs.end());
      next->second.pixels += group->second.pixels;
      groups.erase(group);
    }
    group = next;
  }
}

}  // namespace

bool fits_across(const Window& window) { return depth_of(window) <= kLargestShape.depth; }

bool fits_down(const Window& window) {
  return window.reach(kTileOutputs) <= (kLargestShape.slots - 1) * kStepRows + 1;
}

std::vector<FusedLaunch> plan_fused(std::span<const PendingPasses> images, size_t repeats,
                                    const std::optional<Normalization>& normalization,
                                    WeightTables& tables, gpu::LaunchPlan& launches) {
  if (images.empty()) {
    return {};
  }
  std::vector<FusedJob> jobs(images.size());
  std::ranges::transform(images, jobs.begin(), job_for);
  const int block_rows = choose_block_rows(jobs, repeats, launches.multiprocessors());
  const bool is_signed = std::ranges::any_of(images, [](const PendingPasses& image) {
    return image.channels != 3 ||
           std::max(image.horizontal.filter, image.vertical.filter) > Resampling::bilinear;
  });
  JobGroups groups;
  for (size_t i = 0; i < jobs.size(); ++i) {
    const PendingPasses& image = images[i];
    FusedJob& job = jobs[i];
    job.block_rows = std::min(block_rows, max_block_rows(job.y));
    const auto x =
        tables.table_for({image.horizontal, job.x.span, TableFormat::quads, is_signed, job.flips});
    const auto y = tables.table_for(
        {image.vertical, job.y.span, TableFormat::chunks, is_signed, false, job.block_rows});
    job.x_weights = x.weights;
    job.x_quads = x.quads;
    job.y_weights = y.weights;
    job.y_chunks = y.quads * kQuadSamples / kChunkRows;
    JobGroup& group = groups[{image.channels, shape_for(job, image.channels, is_signed)}];
    group.jobs.push_back(job);
    group.pixels += repeats * (static_cast<size_t>(job.x.span) * job.y.span +
                               static_cast<size_t>(job.x.count) * job.y.count);
  }
  merge_small_groups(groups);

  const auto blocks_of = [](const FusedJob& job) {
    return job.blocks_across * divide_up<size_t>(job.y.count, job.block_rows);
  };
  std::vector<FusedLaunch> planned;
  for (auto& [key, group] : groups) {
    const auto [channels, shape] = key;
    const u32 shared_bytes = lay_out(group.jobs, kFusedShapes[shape], channels);
    planned.push_back(
        {launches.batch_params(group.jobs, blocks_of, repeats),
         normalization ? tables.lut_for(*normalization, channels) : gpu::Offset<u32>{},
         normalization ? static_cast<u32>(size_of(normalization->dtype)) : 1, shared_bytes, shape,
         channels, is_signed, true});
  }
  return planned;
}

}  // namespace pixrush::ops::resize
