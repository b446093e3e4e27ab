#include "ops/resize/plan.hpp"

#include <algorithm>
#include <limits>

#include "ops/blocks.hpp"

namespace pixrush::ops::resize {

Table Plan::table_for(const Axis& axis, bool for_bytes) {
  const auto [entry, is_new] = (for_bytes ? byte_tables_ : float_tables_).try_emplace(axis);
  if (is_new) {
    const size_t groups = divide_up(axis.max_taps(), kGroupTaps);
    entry->second = {launches_->reserve<Taps>(axis.count),
                     launches_->reserve<Weights>(groups * axis.count)};
    weighings_.push_back({axis, entry->second, for_bytes});
  }
  return entry->second;
}

void Plan::add_pass(Stage stage, const Recipe& recipe, DType in_dtype, Pass pass) {
  const bool is_across = stage == Stage::across;
  const bool needs_channels = recipe.is_bytes() && (is_across || recipe.premultiplies);
  pass.table = table_for(is_across ? recipe.across : recipe.down, recipe.is_bytes());
  passes_[{stage, recipe.is_bytes(), in_dtype, needs_channels ? recipe.channels : 0}].push_back(
      pass);
}

void Plan::add(const Recipe& recipe, const Sheet& source, const Sheet& canvas) {
  const Sheet picture{
      {canvas.rows.data, canvas.rows.pitch_bytes, recipe.across.count, recipe.down.count},
      canvas.offset_bytes + recipe.top * canvas.rows.pitch_bytes +
          recipe.left * recipe.pixel_bytes()};
  if (recipe.pads()) {
    Padding& padding = paddings_.emplace_back(Padding{canvas,
                                                      recipe.left,
                                                      recipe.top,
                                                      recipe.left + recipe.across.count,
                                                      recipe.top + recipe.down.count,
                                                      static_cast<u32>(recipe.pixel_bytes()),
                                                      {}});
    std::ranges::copy(recipe.fill, padding.fill);
  }
  Pass last{.in = source,
            .out = picture,
            .table = {},
            .largest = recipe.largest(),
            .out_dtype = recipe.dtype,
            .channels = static_cast<u8>(recipe.channels),
            .premultiplies = recipe.premultiplies,
            .unmultiplies = recipe.premultiplies,
            .padding_bytes = 0};
  if (is_unchanged(recipe.across) || is_unchanged(recipe.down)) {
    add_pass(is_unchanged(recipe.across) ? Stage::down_last : Stage::across, recipe, recipe.dtype,
             last);
    return;
  }
  Pass first = last;
  first.out_dtype = recipe.is_bytes() ? DType::uint8 : DType::float32;
  first.largest = std::numeric_limits<float>::infinity();
  Rows& between = first.out.rows;
  between.data = nullptr;
  between.width = recipe.down_first ? source.rows.width : picture.rows.width;
  between.height = recipe.down_first ? picture.rows.height : source.rows.height;
  const size_t row_bytes = size_of(first.out_dtype) * recipe.channels * between.width;
  between.pitch_bytes = round_up(row_bytes, kDownBytes);
  first.padding_bytes = static_cast<u8>(between.pitch_bytes - row_bytes);
  first.out.offset_bytes = launches_->reserve<u8>(between.pitch_bytes * between.height).bytes;
  first.unmultiplies = false;
  last.premultiplies = false;
  last.in = first.out;
  add_pass(recipe.down_first ? Stage::down_first : Stage::across, recipe, recipe.dtype, first);
  add_pass(recipe.down_first ? Stage::across : Stage::down_last, recipe, first.out_dtype, last);
}

void Plan::finish() {
  const Weighings weighings = launches_->batch_params(
      weighings_, [](const Weighing& job) { return blocks_for(job.axis.count, kThreads); });
  const Paddings paddings = launches_->batch_params(paddings_, [](const Padding& job) {
    return blocks_for(static_cast<size_t>(job.canvas.rows.width) * job.canvas.rows.height,
                      kThreads);
  });
  launches_->then([weighings, paddings](gpu::Workspace workspace, Stream stream) {
    weigh(weighings, workspace, stream);
    pad(paddings, workspace, stream);
  });
  for (const auto& [launch, passes] : passes_) {
    const auto [stage, is_bytes, in_dtype, channels] = launch;
    const PassKind kind{stage == Stage::across, is_bytes, in_dtype, channels};
    const Passes all = launches_->batch_params(
        passes, [&](const Pass& pass) { return blocks_for(threads_of(pass, kind), kThreads); });
    launches_->then([all, kind](gpu::Workspace workspace, Stream stream) {
      (kind.is_bytes ? mix_bytes : mix_floats)(all, kind, workspace, stream);
    });
  }
}

}  // namespace pixrush::ops::resize
