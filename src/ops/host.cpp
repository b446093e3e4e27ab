#include "ops/host.hpp"

#include <algorithm>
#include <vector>

#include "core/fail.hpp"

namespace pixrush::ops {

void Host::for_each(size_t count, const std::function<void(size_t)>& body) const {
  for_each_index(*helpers_, count, count, *cancel_, body);
}

void Host::for_each_band(std::span<const ImageView> images, int min_rows,
                         const std::function<void(const Band&)>& body) const {
  // With several bands each, a slow thread delays the others less.
  constexpr size_t kBandsPerThread = 4;
  constexpr size_t kMaxBandBytes = 4 * kMiB;
  size_t bytes = 0;
  for (const ImageView& image : images) {
    bytes += image.packed_bytes();
  }
  const size_t band_bytes =
      std::clamp(bytes / (kBandsPerThread * threads()), kMinBandBytes, kMaxBandBytes);
  const size_t min_height = std::max(min_rows, 1);
  std::vector<Band> bands;
  for (size_t i = 0; i < images.size(); ++i) {
    const size_t height = images[i].height;
    if (images[i].packed_bytes() == 0) {
      continue;
    }
    const size_t rows = std::max(band_bytes / images[i].row_bytes(), min_height);
    size_t count = divide_up(height, rows);
    // Otherwise most threads would be idle during the last round of bands.
    count -= count > threads() ? count % threads() : 0;
    for (size_t band = 0; band < count; ++band) {
      bands.push_back({i, static_cast<int>(height * band / count),
                       static_cast<int>(height * (band + 1) / count)});
    }
  }
  for_each(bands.size(), [&](size_t index) { body(bands[index]); });
}

gpu::Block Host::scratch(size_t bytes) const {
  gpu::Block block = memory_->try_lease(bytes);
  if (!block) {
    fail(ErrorKind::out_of_memory, "cannot allocate ", bytes, " bytes of host memory to work in");
  }
  return block;
}

}  // namespace pixrush::ops
