#include "ops/resize/stacker.hpp"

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

// In the floats of torchvision's ToTensor and Normalize.
u32 value_of(u32 sample, size_t channel, const LoadOptions& options) {
  const auto own = [&](const std::vector<float>& values, float usual) {
    return values.empty() ? usual : values[channel % values.size()];
  };
  const float value =
      (static_cast<float>(sample) / 255 - own(options.mean, 0)) / own(options.std, 1);
  if (options.dtype == DType::uint8) {
    return sample;
  }
  return options.dtype == DType::float16 ? to_half(value).bits : bits_as<u32>(value);
}

}  // namespace

Stacker::Stacker(const LoadOptions& options, std::vector<std::optional<Recipe>> recipes,
                 const std::vector<bool>& flips)
    : format_(format_of(options)), recipes_(std::move(recipes)), values_(256 * format_.channels) {
  for (size_t i = 0; i < recipes_.size(); ++i) {
    const RowState state = flips[i] ? RowState::flipped : RowState::plain;
    states_.push_back(recipes_[i] ? state : RowState::missing);
  }
  for (size_t i = 0; i < values_.size(); ++i) {
    values_[i] = value_of(i % 256, i / 256, options);
  }
}

template <class Bits>
void Stacker::stack_band(const Band& band, const Rows& picture, u8* row) const {
  const RowFormat format = format_;  // A store of bytes might change a member.
  const bool flips = states_[band.image] == RowState::flipped;
  const std::ptrdiff_t step = (flips ? -1 : 1) * static_cast<std::ptrdiff_t>(format.channels);
  for (int y = band.top; y < band.bottom; ++y) {
    for (u32 c = 0; c < format.channels; ++c) {
      const u32* values = &values_[256 * c];
      const u8* in =
          picture.row(y - band.top) + (flips ? format.width - 1 : 0) * format.channels + c;
      Bits* out = reinterpret_cast<Bits*>(row) + y * format.width * format.pixel_step +
                  c * format.channel_step;
      for (u32 x = 0; x < format.width; ++x) {
        out[x * format.pixel_step] = static_cast<Bits>(values[in[x * step]]);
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
    const size_t pitch_bytes = size_t{format_.width} * format_.channels;
    const gpu::Block memory = host.scratch(pitch_bytes * (band.bottom - band.top));
    const Rows picture{memory.get(), pitch_bytes, static_cast<int>(format_.width),
                       band.bottom - band.top};
    paint(picture);
    (this->*stack_band)(band, picture, rows.row(static_cast<int>(band.image)));
  });
}

void Stacker::plan(const Operands& operands, Part part, gpu::Script& script) const {
  const size_t count = part.end - part.first;
  const Stacking job{format_,
                     script.reserve<u8>(count * format_.samples()),
                     script.table(std::span(states_).subspan(part.first, count)),
                     script.table(values_),
                     rows_of(operands.out_tensors[0]).row(static_cast<int>(part.first)),
                     static_cast<u32>(count)};
  const Rows shape{nullptr, size_t{format_.width} * format_.channels,
                   static_cast<int>(format_.width), static_cast<int>(format_.height)};
  Plan plan(script);
  for (size_t i = 0; i < count; ++i) {
    if (const std::optional<Recipe>& recipe = recipes_[part.first + i]) {
      plan.add(*recipe, {rows_of(operands.in[part.first + i])},
               {shape, job.pictures.bytes + i * format_.samples()});
    }
  }
  plan.finish();
  script.then([job](gpu::Workspace workspace, Stream stream) { stack(job, workspace, stream); });
}

}  // namespace pixrush::ops::resize
