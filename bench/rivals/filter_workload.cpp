#include "bench/rivals/filter_workload.hpp"

#include <cmath>

#include "core/samples.hpp"
#include "gpu/driver/stream.hpp"

namespace pixrush::bench::filters {

double max_error(const FilterWorkload& workload, const Enqueue& enqueue, int margin) {
  gpu::OwnedStream owned_stream;
  const ImageView& shape = workload.expected.view();
  gpu::driver::clear(workload.out_at(0).data, shape.packed_bytes(), owned_stream.get());
  enqueue(0, owned_stream.get());
  const Image result = workload.out[0].copy(Device::cpu(), owned_stream.get());
  return with_sample_type(shape.dtype, [&]<class Sample>(Sample) {
    const auto* actual = static_cast<const Sample*>(result.data());
    const auto* expected = static_cast<const Sample*>(shape.data);
    float max_difference = 0;
    for (size_t y = margin; y < static_cast<size_t>(shape.height - margin); ++y) {
      for (size_t i = (y * shape.width + margin) * shape.channels;
           i < ((y + 1) * shape.width - margin) * shape.channels; ++i) {
        const float error = std::abs(to_float(actual[i]) - to_float(expected[i]));
        max_difference = error > max_difference || std::isnan(error) ? error : max_difference;
      }
    }
    return is_floating(shape.dtype) ? max_difference : max_difference / 255.0;
  });
}

}  // namespace pixrush::bench::filters
