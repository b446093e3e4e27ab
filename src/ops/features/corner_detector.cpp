#include "ops/features/corner_detector.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace pixrush::ops::features {

CornerSettings settings_of(const CornerOptions& options) {
  constexpr double kFarthest = 1 << 25;  // No two pixels are so far apart.
  check_range("max_corners", options.max_corners, 1, 1 << 24);
  check_number("quality", options.quality, 0, 1);
  check_number("min_distance", options.min_distance, 0, INFINITY);
  const double distance = std::clamp(options.min_distance, 1.0, kFarthest);
  Spacing spacing{static_cast<u64>(std::ceil(distance * distance)), 0};
  spacing.reach = spacing.reach_at(0);
  return {static_cast<u32>(options.max_corners), static_cast<float>(options.quality), spacing};
}

void plan_regions(std::span<Search> searches, gpu::LaunchPlan& launches) {
  size_t bytes = 0;
  for (Search& search : searches) {
    search.tally.bytes = bytes;
    search.claims.bytes = bytes + gpu::Layout::kAlignment;
    bytes = round_up(search.claims.bytes + Claims::words_for(search.frame.rows) * sizeof(u32),
                     gpu::Layout::kAlignment);
  }
  const gpu::Offset<u8> zeros = launches.reserve<u8>(bytes);
  for (Search& search : searches) {
    search.tally.bytes += zeros.bytes;
    search.claims.bytes += zeros.bytes;
    search.keys = launches.reserve<u64>(2 * max_candidates(search.frame.rows));
  }
  launches.then([zeros, bytes](gpu::Workspace workspace, Stream stream) {
    gpu::driver::clear(workspace[zeros], bytes, stream);
  });
}

void plan_searches(const std::vector<Search>& searches, const CornerSettings& settings,
                   gpu::LaunchPlan& launches) {
  // As a rule one pixel in 16 is a peak. If there are more, the blocks take further turns.
  constexpr size_t kPixelsOfASorter = 8 * kRunKeys;
  size_t most = 0;
  for (const Search& search : searches) {
    most = std::max(most, max_candidates(search.frame.rows));
  }
  const size_t share = divide_up(size_t{4} * launches.multiprocessors(), searches.size());
  const SearchLaunch all{
      .settings = settings,
      .tiles = launches.batch_params(searches,
                                     [](const Search& each) { return tiles_of(each.frame.rows); }),
      .each = launches.batch_params(searches, [](const Search& /*each*/) { return 1; }),
      .sorters = static_cast<u32>(std::min(divide_up(most, kPixelsOfASorter), 2 * share)),
      .merges = merges_for(most)};
  launches.then([all](gpu::Workspace workspace, Stream stream) {
    find_candidates(all, workspace, stream);
    select_corners(all, workspace, stream);
  });
}

CornerDetector::CornerDetector(const ImageList& images, const CornerOptions& options)
    : images_(&images), settings_(settings_of(options)) {
  check_frames(images, "image");
}

std::vector<Search> CornerDetector::searches_of(const Operands& operands, Part part) const {
  std::vector<Search> searches;
  for (size_t i = part.first; i < part.end; ++i) {
    searches.push_back(
        {.frame = frame_of(*images_, i, operands.in[i]),
         .points = static_cast<Point*>(operands.out_tensors[0].data) + i * settings_.most,
         .count = static_cast<int*>(operands.out_tensors[1].data) + i});
  }
  return searches;
}

void CornerDetector::run_on_cpu(const Operands& operands, const Host& host) const {
  // All candidates of so many images are in memory at once.
  const size_t at_a_time = 4 * host.threads();
  for (size_t first = 0; first < images_->size(); first += at_a_time) {
    search_on_cpu(searches_of(operands, {first, std::min(first + at_a_time, images_->size())}),
                  settings_, host);
  }
}

void CornerDetector::plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const {
  std::vector<Search> searches = searches_of(operands, part);
  plan_regions(searches, launches);
  plan_searches(searches, settings_, launches);
}

}  // namespace pixrush::ops::features
