#include "ops/resize/stacker.hpp"

#include <algorithm>

#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops::resize {
namespace {

RowFormat format_of(const LoadOptions& options) {
  const u32 width = options.width;
  const u32 height = options.height;
  const u32 channels = pixel::channels_of(options.mode);
  const bool is_planar = options.layout == Layout::chw;
  return {width,
          height,
          channels,
          static_cast<u32>(size_of(options.dtype)),
          is_planar ? 1 : channels,
          is_planar ? width * height : 1};
}

Normalization normalization_of(const LoadOptions& options) {
  Normalization normalization{{}, {}, options.dtype};
  for (size_t c = 0; c < std::size(normalization.mean); ++c) {
    normalization.mean[c] = options.mean.empty() ? 0 : options.mean[c % options.mean.size()];
    normalization.deviation[c] = options.std.empty() ? 1 : options.std[c % options.std.size()];
  }
  return normalization;
}

}  // namespace

Stacker::Stacker(const LoadOptions& options, std::vector<std::optional<Recipe>> recipes,
                 const std::vector<bool>& flips)
    : format_(format_of(options)),
      normalization_(normalization_of(options)),
      recipes_(std::move(recipes)),
      values_(256 * format_.channels) {
  for (size_t i = 0; i < recipes_.size(); ++i) {
    const RowState state = flips[i] ? RowState::flipped : RowState::plain;
    const std::optional<Recipe>& recipe = recipes_[i];
    states_.push_back(recipe ? state : RowState::missing);
    largests_.push_back(recipe && !recipe->is_bytes() ? static_cast<u16>(recipe->largest()) : 0);
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] = normalization_.bits_of(i % 256, 255, i / 256);
  }
}

template <class Bits>
void Stacker::stack_band(const Band& band, const Rows& picture, u8* row) const {
  const RowFormat format = format_;  // A store of bytes might change a member.
  const bool flips = states_[band.image] == RowState::flipped;
  const std::ptrdiff_t step = (flips ? -1 : 1) * static_cast<std::ptrdiff_t>(format.channels);
  const u32 largest = largests_[band.image];
  const Normalization normalization = normalization_;
  for (int y = band.top; y < band.bottom; ++y) {
    for (u32 c = 0; c < format.channels; ++c) {
      const size_t first = (flips ? format.width - 1 : 0) * format.channels + c;
      Bits* out = reinterpret_cast<Bits*>(row) + y * format.width * format.pixel_step +
                  c * format.channel_step;
      const auto store = [&](const auto* in, const auto& bits_of) {
        for (u32 x = 0; x < format.width; ++x) {
          out[x * format.pixel_step] = static_cast<Bits>(bits_of(in[x * step]));
        }
      };
      if (largest > 0) {
        store(reinterpret_cast<const u16*>(picture.row(y - band.top)) + first,
              [&](u32 sample) { return normalization.bits_of(sample, largest, c); });
      } else {
        store(picture.row(y - band.top) + first,
              [values = &values_[256 * c]](u32 sample) { return values[sample]; });
      }
    }
  }
}

void Stacker::run_on_cpu(const Operands& operands, const Host& host) const {
  const Rows rows = rows_of(operands.out_tensors[0]);
  for (int i = 0; i < rows.height; ++i) {
    if (states_[i] == RowState::missing) {
      std::fill_n(rows.row(i), rows.width, 0);
    }
  }
  const auto wide =
      format_.sample_bytes == 2 ? &Stacker::stack_band<u16> : &Stacker::stack_band<u32>;
  const auto stack_band = format_.sample_bytes == 1 ? &Stacker::stack_band<u8> : wide;
  resize_on_cpu(recipes_, operands.in, host, [&](const Band& band, const Paint& paint) {
    const size_t pitch_bytes =
        size_t{format_.width} * format_.channels * (largests_[band.image] > 0 ? 2 : 1);
    const gpu::Block memory = host.scratch(pitch_bytes * (band.bottom - band.top));
    const Rows picture{memory.get(), pitch_bytes, static_cast<int>(format_.width),
                       band.bottom - band.top};
    paint(picture);
    (this->*stack_band)(band, picture, rows.row(static_cast<int>(band.image)));
  });
}

void Stacker::plan(const Operands& operands, Part part, gpu::LaunchPlan& launches) const {
  const size_t count = part.end - part.first;
  const auto largests = std::span(largests_).subspan(part.first, count);
  const bool has_deep_rows = std::ranges::max(largests) > 0;
  const size_t picture_bytes = format_.samples() * (has_deep_rows ? sizeof(u16) : 1);
  const Stacking job{format_,
                     launches.reserve<u8>(count * picture_bytes),
                     picture_bytes,
                     launches.table(std::span(states_).subspan(part.first, count)),
                     launches.table(values_),
                     has_deep_rows ? launches.table(largests) : gpu::Offset<u16>{},
                     has_deep_rows,
                     normalization_,
                     rows_of(operands.out_tensors[0]).row(static_cast<int>(part.first)),
                     static_cast<u32>(count)};
  Plan plan(launches);
  for (size_t i = 0; i < count; ++i) {
    if (const std::optional<Recipe>& recipe = recipes_[part.first + i]) {
      const Rows shape{nullptr, format_.width * recipe->pixel_bytes(),
                       static_cast<int>(format_.width), static_cast<int>(format_.height)};
      plan.add(*recipe, {rows_of(operands.in[part.first + i])},
               {shape, job.pictures.bytes + i * picture_bytes});
    }
  }
  plan.finish();
  launches.then([job](gpu::Workspace workspace, Stream stream) { stack(job, workspace, stream); });
}

}  // namespace pixrush::ops::resize
