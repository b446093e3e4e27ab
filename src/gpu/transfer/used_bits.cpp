#include <algorithm>

#include "core/task_group.hpp"
#include "gpu/memory/resources.hpp"
#include "gpu/transfer/launch.hpp"
#include "gpu/transfer/staging.hpp"
#include "gpu/transfer/transfer.hpp"

namespace pixrush::gpu {
namespace {

template <class Sample>
u32 or_on_host(const ImageView& view, u32 enough, CancelToken& cancel) {
  u32 bits = 0;
  for (int y = 0; y < view.height && bits < enough; ++y) {
    cancel.check();
    const u8* row = static_cast<const u8*>(view.data) + y * view.pitch_bytes;
    for (int c = 0; c < view.channels; ++c) {
      for (int x = 0; x < view.width; ++x) {
        bits |= *reinterpret_cast<const Sample*>(row + x * view.pixel_stride_bytes +
                                                 c * view.channel_stride_bytes);
      }
    }
  }
  return bits;
}

void or_on_gpu(Resources& resources, std::span<const ImageView> views, u32 enough, u32* results) {
  const size_t bytes = views.size() * sizeof(SampleBits);
  const HostBuffer memory(resources.pinned, bytes);
  const std::span list(reinterpret_cast<SampleBits*>(memory.data()), views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    std::construct_at(&list[i], SampleBits{views[i], 0});
  }
  InFlightWork in_flight(resources);
  in_flight.start(bytes, [&](Workspace workspace, Stream stream) {
    driver::copy_one({workspace.base, list.data(), bytes}, stream);
    or_samples(reinterpret_cast<SampleBits*>(workspace.base), list.size(), enough, stream);
    driver::copy_one({list.data(), workspace.base, bytes}, stream);
  });
  in_flight.synchronize();
  std::ranges::transform(list, results, &SampleBits::bits);
}

}  // namespace

std::vector<u32> used_bits(Resources& resources, std::span<const ImageView> views, bool on_gpu,
                           u32 enough, CancelToken& cancel) {
  std::vector<u32> results(views.size());
  if (!on_gpu) {
    for_each_index(resources.helpers, views.size(), views.size(), cancel, [&](size_t i) {
      results[i] = (views[i].dtype == DType::uint8 ? or_on_host<u8>
                                                   : or_on_host<u16>)(views[i], enough, cancel);
    });
    return results;
  }
  const size_t max_count = std::min(resources.workspace.max_bytes(), kMiB) / sizeof(SampleBits);
  for (size_t first = 0; first < views.size(); first += max_count) {
    or_on_gpu(resources, views.subspan(first, std::min(max_count, views.size() - first)), enough,
              &results[first]);
  }
  return results;
}

}  // namespace pixrush::gpu
