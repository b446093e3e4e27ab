#include "ops/resize/plan.hpp"

#include <algorithm>
#include <limits>

#include "ops/operator.hpp"

namespace pixrush::ops::resize {

CoeffsTable Plan::table_for(const Axis& axis, bool for_bytes) {
  const auto [entry, is_new] = (for_bytes ? byte_tables_ : float_tables_).try_emplace(axis);
  if (is_new) {
    const size_t groups = divide_up(axis.max_taps(), kGroupTaps);
    entry->second = {launches_->reserve<Taps>(axis.count),
                     launches_->reserve<WeightGroup>(groups * axis.count)};
    coeffs_jobs_.push_back({axis, entry->second, for_bytes});
  }
  return entry->second;
}

void Plan::add_pass(Stage stage, const ResizeSpec& spec, DType in_dtype, Pass pass) {
  const bool is_horizontal = stage == Stage::horizontal;
  const bool needs_channels = spec.is_bytes() && (is_horizontal || spec.premultiplies);
  pass.table = table_for(is_horizontal ? spec.horizontal : spec.vertical, spec.is_bytes());
  passes_[{stage, spec.is_bytes(), in_dtype, needs_channels ? spec.channels : 0}].push_back(pass);
}

void Plan::add(const ResizeSpec& spec, const RowsRef& source, const RowsRef& canvas) {
  const RowsRef resized{
      {canvas.rows.data, canvas.rows.pitch_bytes, spec.horizontal.count, spec.vertical.count},
      canvas.offset_bytes + spec.top * canvas.rows.pitch_bytes + spec.left * spec.pixel_bytes()};
  if (spec.pads()) {
    PadJob& pad_job = pad_jobs_.emplace_back(PadJob{canvas,
                                                    spec.left,
                                                    spec.top,
                                                    spec.left + spec.horizontal.count,
                                                    spec.top + spec.vertical.count,
                                                    static_cast<u32>(spec.pixel_bytes()),
                                                    {}});
    std::ranges::copy(spec.fill, pad_job.fill);
  }
  Pass last{.in = source,
            .out = resized,
            .table = {},
            .max_value = spec.max_value(),
            .out_dtype = spec.dtype,
            .channels = static_cast<u8>(spec.channels),
            .premultiplies = spec.premultiplies,
            .unpremultiplies = spec.premultiplies,
            .padding_bytes = 0};
  if (is_identity(spec.horizontal) || is_identity(spec.vertical)) {
    add_pass(is_identity(spec.horizontal) ? Stage::vertical_last : Stage::horizontal, spec,
             spec.dtype, last);
    return;
  }
  Pass first = last;
  first.out_dtype = spec.is_bytes() ? DType::uint8 : DType::float32;
  first.max_value = std::numeric_limits<float>::infinity();
  Rows& intermediate = first.out.rows;
  intermediate.data = nullptr;
  intermediate.width = spec.vertical_first ? source.rows.width : resized.rows.width;
  intermediate.height = spec.vertical_first ? resized.rows.height : source.rows.height;
  const size_t row_bytes = size_of(first.out_dtype) * spec.channels * intermediate.width;
  intermediate.pitch_bytes = round_up(row_bytes, kVerticalBytes);
  first.padding_bytes = static_cast<u8>(intermediate.pitch_bytes - row_bytes);
  first.out.offset_bytes =
      launches_->reserve<u8>(intermediate.pitch_bytes * intermediate.height).bytes;
  first.unpremultiplies = false;
  last.premultiplies = false;
  last.in = first.out;
  add_pass(spec.vertical_first ? Stage::vertical_first : Stage::horizontal, spec, spec.dtype,
           first);
  add_pass(spec.vertical_first ? Stage::horizontal : Stage::vertical_last, spec, first.out_dtype,
           last);
}

void Plan::finish() {
  const CoeffsBatch coeffs_jobs = launches_->batch_params(
      coeffs_jobs_, [](const CoeffsJob& job) { return blocks_for(job.axis.count, kThreads); });
  const PadBatch pad_jobs = launches_->batch_params(pad_jobs_, [](const PadJob& job) {
    return blocks_for(static_cast<size_t>(job.canvas.rows.width) * job.canvas.rows.height,
                      kThreads);
  });
  launches_->then([coeffs_jobs, pad_jobs](gpu::Workspace workspace, Stream stream) {
    compute_coeffs(coeffs_jobs, workspace, stream);
    pad(pad_jobs, workspace, stream);
  });
  for (const auto& [launch, passes] : passes_) {
    const auto [stage, is_bytes, in_dtype, channels] = launch;
    const PassKind kind{stage == Stage::horizontal, is_bytes, in_dtype, channels};
    const PassBatch batch = launches_->batch_params(
        passes, [&](const Pass& pass) { return blocks_for(threads_of(pass, kind), kThreads); });
    launches_->then(std::bind_front(kind.is_bytes ? resample_bytes : resample_floats, batch, kind));
  }
}

}  // namespace pixrush::ops::resize
