#include "ops/features/corner_detector.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace pixrush::ops::features {

CornerSettings settings_of(const CornerOptions& options) {
  constexpr double kMaxDistance = 1 << 25;  // No two pixels are so far apart.
  check_range("max_corners", options.max_corners, 1, 1 << 24);
  check_number("quality", options.quality, 0, 1);
  check_number("min_distance", options.min_distance, 0, INFINITY);
  const double distance = std::clamp(options.min_distance, 1.0, kMaxDistance);
  MinDistance min_distance{static_cast<u64>(std::ceil(distance * distance)), 0};
  min_distance.max_offset = min_distance.half_width_at(0);
  return {static_cast<u32>(options.max_corners), static_cast<float>(options.quality), min_distance};
}

void reserve_search_memory(std::span<Search> searches, gpu::LaunchPlan& launches) {
  size_t bytes = 0;
  for (Search& search : searches) {
    search.counters.bytes = bytes;
    search.mask.bytes = bytes + gpu::Layout::kAlignment;
    bytes = round_up(search.mask.bytes + ExclusionMask::words_for(search.frame.rows) * sizeof(u32),
                     gpu::Layout::kAlignment);
  }
  const gpu::Offset<u8> zeros = launches.reserve<u8>(bytes);
  for (Search& search : searches) {
    search.counters.bytes += zeros.bytes;
    search.mask.bytes += zeros.bytes;
    search.keys = launches.reserve<u64>(2 * max_candidates(search.frame.rows));
    search.tile_keys = launches.reserve<TileKeys>(tiles_of(search.frame.rows));
  }
  launches.then([zeros, bytes](gpu::Workspace workspace, Stream stream) {
    gpu::driver::clear(workspace[zeros], bytes, stream);
  });
}

void plan_searches(const std::vector<Search>& searches, const CornerSettings& settings,
                   gpu::LaunchPlan& launches) {
  // Typically one pixel in 16 is a local maximum. If there are more, each block sorts several runs.
  constexpr size_t kPixelsPerSortBlock = 8 * kRunKeys;
  size_t max_keys = 0;
  for (const Search& search : searches) {
    max_keys = std::max(max_keys, max_candidates(search.frame.rows));
  }
  const size_t blocks_per_frame =
      divide_up(size_t{4} * launches.multiprocessors(), searches.size());
  const SearchLaunch params{
      .settings = settings,
      .tiles = launches.batch_params(
          searches, [](const Search& search) { return tiles_of(search.frame.rows); }),
      .frames = launches.batch_params(searches, [](const Search& /*search*/) { return 1; }),
      .sort_blocks = static_cast<u32>(
          std::min(divide_up(max_keys, kPixelsPerSortBlock), 2 * blocks_per_frame)),
      .merges = merges_for(max_keys)};
  launches.then([params](gpu::Workspace workspace, Stream stream) {
    find_candidates(params, workspace, stream);
    suppress_candidates(params, workspace, stream);
    sort_candidates(params, workspace, stream);
    select_corners(params, workspace, stream);
  });
}

CornerDetector::CornerDetector(const ImageList& images, const CornerOptions& options)
    : images_(&images), settings_(settings_of(options)) {
  check_frames(images, "image");
}

std::vector<Search> CornerDetector::searches_of(const Operands& operands, ItemRange range) const {
  std::vector<Search> searches;
  for (size_t i = range.first; i < range.end; ++i) {
    searches.push_back(
        {.frame = frame_of(*images_, i, operands.in[i]),
         .points = static_cast<Point*>(operands.out_tensors[0].data) + i * settings_.max_corners,
         .count = static_cast<int*>(operands.out_tensors[1].data) + i});
  }
  return searches;
}

void CornerDetector::run_on_cpu(const Operands& operands, const Host& host) const {
  // The candidates of this many images are held in memory at once.
  const size_t chunk_size = 4 * host.threads();
  for (size_t first = 0; first < images_->size(); first += chunk_size) {
    search_on_cpu(searches_of(operands, {first, std::min(first + chunk_size, images_->size())}),
                  settings_, host);
  }
}

void CornerDetector::plan(const Operands& operands, ItemRange range,
                          gpu::LaunchPlan& launches) const {
  std::vector<Search> searches = searches_of(operands, range);
  reserve_search_memory(searches, launches);
  plan_searches(searches, settings_, launches);
}

}  // namespace pixrush::ops::features
