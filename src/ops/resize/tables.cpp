#include "ops/resize/tables.hpp"

#include <algorithm>
#include <bit>

#include "ops/operator.hpp"

namespace pixrush::ops::resize {

int WeightTables::quads_of(const Window& window, TableFormat format) {
  const int unit = format == TableFormat::chunks ? kChunkRows : kQuadSamples;
  return divide_up(window.reach(2) + unit - 1, unit) * (unit / kQuadSamples);
}

WeightTables::Table WeightTables::table_for(const Request& request) {
  const auto [entry, is_new] = tables_.try_emplace(request);
  Table& table = entry->second;
  if (!is_new) {
    return table;
  }
  const Axis& axis = request.axis;
  const auto outputs = static_cast<size_t>(axis.count);
  if (request.format == TableFormat::floats) {
    table.quads = divide_up(axis.max_taps(), kQuadSamples);
    table.weights = launches_->reserve<u32>(outputs * table.quads * kQuadSamples);
    table.taps = launches_->reserve<Taps>(outputs);
  } else {
    table.quads = quads_of(Window::of(axis, request.span), request.format);
    table.weights = launches_->reserve<u32>(round_up(outputs, 2) * table.quads * kDigits);
  }
  jobs_.push_back({axis, table.weights, table.taps, request.span, table.quads,
                   static_cast<u16>(request.block_rows), 1, request.format,
                   request.has_signed_digits, request.flips});
  return table;
}

gpu::Offset<u32> WeightTables::lut_for(const Normalization& normalization, int channels) {
  if (lut_entries_ == 0) {
    normalization_ = normalization;
    lut_entries_ = 256 * channels;
    lut_ = launches_->reserve<u32>(lut_entries_);
  }
  return lut_;
}

void WeightTables::finish() {
  // Sharing an output among threads shortens a launch that leaves the GPU idle, and lengthens
  // others.
  constexpr size_t kBusyThreads = 512;
  constexpr size_t kMaxLanes = 32;
  size_t outputs = 1;
  for (const CoeffsJob& job : jobs_) {
    outputs += job.axis.count;
  }
  const size_t spare_lanes = kBusyThreads * launches_->multiprocessors() / outputs;
  for (CoeffsJob& job : jobs_) {
    const size_t useful =
        std::bit_ceil(static_cast<size_t>(std::max(job.axis.max_taps(), job.quads)));
    job.lanes = std::bit_floor(std::clamp<size_t>(std::min(spare_lanes, useful), 1, kMaxLanes));
  }
  const auto blocks_of = [](const CoeffsJob& job) {
    return blocks_for(round_up<size_t>(job.axis.count, 2) * job.lanes, kThreads);
  };
  launches_->then(std::bind_front(
      compute_coeffs,
      CoeffsLaunch{launches_->batch_params(jobs_, blocks_of), normalization_, lut_, lut_entries_}));
}

}  // namespace pixrush::ops::resize
