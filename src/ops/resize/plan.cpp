#include "ops/resize/plan.hpp"

#include <algorithm>
#include <limits>

#include "ops/operator.hpp"

namespace pixrush::ops::resize {
namespace {

Axis identity_axis(int count) { return {0, 1, 1, 0, count, count, 0, Resampling::nearest}; }

bool only_picks(const ResizeSpec& spec) {
  return spec.horizontal.filter == Resampling::nearest &&
         spec.vertical.filter == Resampling::nearest;
}

PadJob zeros_job(const ImageRef& canvas, int channels, DType dtype) {
  return {canvas, {}, {}, static_cast<u8>(channels), static_cast<u8>(size_of(dtype))};
}

size_t blocks_for_pixels(const ImageRef& image) {
  return blocks_for(static_cast<size_t>(image.width) * image.height, kThreads);
}

}  // namespace

ImageRef Plan::reserve_image(int width, int height, int channels, DType dtype,
                             size_t pitch_multiple) {
  const size_t pixel_bytes = channels * size_of(dtype);
  const size_t pitch_bytes = round_up(pixel_bytes * width, pitch_multiple);
  const size_t bytes = pitch_bytes * height;
  return {launches_->reserve<u8>(bytes * repeats_).bytes,
          pitch_bytes,
          size_of(dtype),
          bytes,
          width,
          height,
          static_cast<u8>(pixel_bytes),
          true};
}

void Plan::add(const ResizeSpec& spec, const ImageRef& source, const ImageRef& canvas, bool flips) {
  const int width = spec.horizontal.count;
  const int height = spec.vertical.count;
  const int left = flips ? canvas.width - spec.left - width : spec.left;
  const ImageRef resized = canvas.region(left, spec.top, width, height);
  if (spec.pads()) {
    add_padding(spec, canvas, {left, spec.top, left + width, spec.top + height});
  }
  // The kernels on bytes read every sample, of which a large reduction by `nearest` needs few.
  const bool is_sparse =
      only_picks(spec) && !(fits_across(Window::of(spec.horizontal, source.width)) &&
                            fits_down(Window::of(spec.vertical, source.height)));
  if (!spec.is_bytes() || is_sparse) {
    add_floats(spec, source, resized, flips);
    return;
  }
  const int channels = source.is_interleaved(spec.channels, 1) ? spec.channels : 1;
  for (int c = 0; c < spec.channels; c += channels) {
    add_bytes(spec, {source.channel(c), resized.channel(c), spec.horizontal, spec.vertical,
                     channels, flips, spec.premultiplies, spec.premultiplies});
  }
}

void Plan::add_zeros(const ImageRef& canvas, int channels, DType dtype) {
  pad_jobs_.push_back(zeros_job(canvas, channels, dtype));
}

void Plan::erase(const ImageRef& region, int channels, DType dtype) {
  erase_jobs_.push_back(zeros_job(region, channels, dtype));
}

void Plan::add_padding(const ResizeSpec& spec, const ImageRef& canvas, const Crop& covered) {
  add_zeros(canvas, spec.channels, normalization_ ? normalization_->dtype : spec.dtype);
  PadJob& job = pad_jobs_.back();
  job.covered = covered;
  const size_t sample_bytes = size_of(spec.dtype);
  for (int c = 0; c < spec.channels; ++c) {
    std::memcpy(&job.fill[c], &spec.fill.at(c * sample_bytes), sample_bytes);
    if (normalization_) {
      job.fill[c] = normalization_->bits_of(job.fill[c], static_cast<u32>(spec.max_value()), c);
    }
  }
}

// The fused kernel always comes last, since it alone writes every layout.
void Plan::add_bytes(const ResizeSpec& spec, PendingPasses pending) {
  const auto fits_rows = [&] { return fits_down(Window::of(pending.vertical, pending.in.height)); };
  // A pass that only picks samples does not round, so then the order does not matter.
  const bool has_order =
      spec.horizontal.filter != Resampling::nearest && spec.vertical.filter != Resampling::nearest;
  if (spec.vertical_first && (has_order || !fits_rows())) {
    add_byte_pass(Stage::vertical_first, pending);
  }
  const bool needs_vertical_pass = !fits_rows();
  if (!fits_across(Window::of(pending.horizontal, pending.in.width)) ||
      (needs_vertical_pass && has_order)) {
    add_byte_pass(Stage::horizontal, pending);
  }
  if (needs_vertical_pass) {
    add_byte_pass(Stage::vertical_last, pending);
  }
  fused_.push_back(pending);
}

void Plan::add_byte_pass(Stage stage, PendingPasses& pending) {
  const bool is_horizontal = stage == Stage::horizontal;
  const ImageRef& in = pending.in;
  Axis& axis = is_horizontal ? pending.horizontal : pending.vertical;
  const int span = is_horizontal ? in.width : in.height;
  const size_t tile_bytes = is_horizontal ? kTileOutputs * pending.channels : kVerticalBytes;
  const ImageRef out =
      reserve_image(is_horizontal ? axis.count : in.width, is_horizontal ? in.height : axis.count,
                    pending.channels, DType::uint8, tile_bytes);
  const size_t tiles_across = out.pitch_bytes / tile_bytes;
  const size_t tiles =
      tiles_across * divide_up<size_t>(out.height, is_horizontal ? kHorizontalRows : kTileOutputs);
  const WeightTables::Table table = tables_.table_for({axis, span, TableFormat::quads});
  byte_passes_[{stage, pending.channels}].push_back(
      {in, out, Window::of(axis, span), table.weights, table.quads, static_cast<u32>(tiles_across),
       static_cast<u32>(blocks_for(tiles, 1)), pending.premultiplies});
  axis = identity_axis(axis.count);
  pending.in = out;
  pending.premultiplies = false;
}

void Plan::add_float_pass(Stage stage, const ResizeSpec& spec, DType in_dtype, FloatPass pass) {
  const Axis& axis = stage == Stage::horizontal ? spec.horizontal : spec.vertical;
  const WeightTables::Table table = tables_.table_for({axis, 0, TableFormat::floats});
  pass.weights = table.weights;
  pass.taps = table.taps;
  float_passes_[{stage, in_dtype, spec.channels}].push_back(pass);
}

void Plan::add_floats(const ResizeSpec& spec, const ImageRef& source, const ImageRef& resized,
                      bool flips) {
  FloatPass last{.in = source,
                 .out = resized,
                 .weights = {},
                 .taps = {},
                 .max_value = spec.max_value(),
                 .out_dtype = spec.dtype,
                 .premultiplies = spec.premultiplies,
                 .unpremultiplies = spec.premultiplies,
                 .normalizes = normalization_.has_value(),
                 .flips = flips};
  if (is_identity(spec.horizontal) || is_identity(spec.vertical)) {
    add_float_pass(is_identity(spec.horizontal) ? Stage::vertical_last : Stage::horizontal, spec,
                   spec.dtype, last);
    return;
  }
  FloatPass first = last;
  first.out_dtype = DType::float32;
  first.max_value = std::numeric_limits<float>::infinity();
  first.out = reserve_image(spec.vertical_first ? source.width : resized.width,
                            spec.vertical_first ? resized.height : source.height, spec.channels,
                            first.out_dtype, 1);
  first.unpremultiplies = first.normalizes = first.flips = false;
  last.premultiplies = false;
  last.in = first.out;
  add_float_pass(spec.vertical_first ? Stage::vertical_first : Stage::horizontal, spec, spec.dtype,
                 first);
  add_float_pass(spec.vertical_first ? Stage::horizontal : Stage::vertical_last, spec,
                 first.out_dtype, last);
}

void Plan::finish() {
  std::vector<FusedLaunch> fused =
      plan_fused(fused_, repeats_, normalization_, tables_, *launches_);
  tables_.finish();
  for (const auto& [key, passes] : byte_passes_) {
    const auto blocks_of = [](const BytePass& pass) {
      return divide_up<size_t>(pass.tiles, kThreads / 32);
    };
    launches_->then(std::bind_front(resample_bytes,
                                    launches_->batch_params(passes, blocks_of, repeats_),
                                    key.first == Stage::horizontal, key.second));
    fused.front().may_overlap = false;
  }
  for (const FusedLaunch& launch : fused) {
    launches_->then(std::bind_front(resample_fused, launch));
  }
  for (const auto& [key, passes] : float_passes_) {
    const auto [stage, dtype, channels] = key;
    const bool is_horizontal = stage == Stage::horizontal;
    const auto blocks_of = [is_horizontal](const FloatPass& pass) {
      const Size threads = float_pass_threads(pass.out, is_horizontal);
      return blocks_for(static_cast<size_t>(threads.width) * threads.height, kThreads);
    };
    launches_->then(std::bind_front(
        resample_floats,
        FloatLaunch{launches_->batch_params(passes, blocks_of, repeats_),
                    normalization_.value_or(Normalization{}), dtype, channels, is_horizontal}));
  }
  for (const std::vector<PadJob>* jobs : {&pad_jobs_, &erase_jobs_}) {
    if (!jobs->empty()) {
      const auto blocks_of = [](const PadJob& job) { return blocks_for_pixels(job.canvas); };
      launches_->then(std::bind_front(pad, launches_->batch_params(*jobs, blocks_of, repeats_)));
    }
  }
}

}  // namespace pixrush::ops::resize
