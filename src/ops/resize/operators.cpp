#include "ops/resize/operators.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"
#include "pixel/convert.hpp"

namespace pixrush::ops::resize {
namespace {

TensorFormat format_of(const LoadOptions& options) {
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
    normalization.stddev[c] = options.std.empty() ? 1 : options.std[c % options.std.size()];
  }
  return normalization;
}

// Returns where each image's row starts.
std::vector<u8*> rows_in(std::span<const ImageView> tensors) {
  std::vector<u8*> rows;
  for (const ImageView& tensor : tensors) {
    for (int i = 0; i < tensor.height; ++i) {
      rows.push_back(rows_of(tensor).row(i));
    }
  }
  return rows;
}

ImageRef source_of(const ResizeSpec& spec, const ImageRef& image) {
  const Crop box = spec.source();
  return image.region(box.left, box.top, box.right - box.left, box.bottom - box.top);
}

// Returns the maximum sample of an image that is resized to 16 bits, and otherwise 0.
u32 max_wide_value(const std::optional<ResizeSpec>& spec) {
  return spec && !spec->is_bytes() ? static_cast<u32>(spec->max_value()) : 0;
}

}  // namespace

Resizer::Resizer(const ImageList& images, const ResizeOptions& options) : specs_(images.size()) {
  check(options);
  for (const size_t i : present_indices(images)) {
    const Image& image = images.at(i);
    if (image.view().width < 1 || image.view().height < 1) {
      fail(ErrorKind::invalid_argument, "image ", i, " is empty");
    }
    if (const auto misfit = failure_of([&] { specs_[i] = spec_for(image.facts(), options); })) {
      throw Error(*misfit, i, concat("image ", i));
    }
  }
}

void Resizer::run_on_cpu(const Operands& operands, const Host& host) const {
  std::vector<ImageView> sources(specs_.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      sources[i] = cropped(operands.in[i], spec->source());
    }
  }
  resize_on_cpu(specs_, sources, host, [&](const Band& band, const RenderBand& render) {
    const Rows out = rows_of(operands.out[band.image]);
    render({out.row(band.top), out.pitch_bytes, out.width, band.bottom - band.top});
  });
}

void Resizer::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  const Stack& stack = operands.stack;
  Plan plan(launches, stack.count, {});
  for (size_t i = range.first; i < range.end; ++i) {
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      plan.add(*spec, source_of(*spec, ref_of(operands.in[i], stack.in_stride_bytes())),
               ref_of(operands.out[i], stack.out_stride_bytes()), false);
    }
  }
  plan.finish();
}

TensorResizer::TensorResizer(const LoadOptions& options,
                             std::vector<std::optional<ResizeSpec>> specs, std::vector<bool> flips)
    : format_(format_of(options)),
      normalization_(normalization_of(options)),
      specs_(std::move(specs)),
      flips_(std::move(flips)) {}

bool TensorResizer::make_same_rows(const LoadOptions& a, const LoadOptions& b) {
  return format_of(a) == format_of(b) && normalization_of(a) == normalization_of(b);
}

std::vector<u32> TensorResizer::make_lut() const {
  std::vector<u32> lut(256 * format_.channels);
  for (size_t i = 0; i < lut.size(); ++i) {
    lut[i] = normalization_.bits_of(i % 256, 255, i / 256);
  }
  return lut;
}

template <class Bits>
void TensorResizer::convert_band(const Band& band, const Rows& resized, std::span<const u32> lut,
                                 u8* image_out) const {
  const TensorFormat format = format_;  // The compiler must assume that byte stores alias members.
  const bool flips = flips_[band.image];
  const std::ptrdiff_t step = (flips ? -1 : 1) * static_cast<std::ptrdiff_t>(format.channels);
  const u32 max_value = max_wide_value(specs_[band.image]);
  const Normalization normalization = normalization_;
  for (int y = band.top; y < band.bottom; ++y) {
    for (u32 c = 0; c < format.channels; ++c) {
      const size_t first = (flips ? format.width - 1 : 0) * format.channels + c;
      Bits* out = reinterpret_cast<Bits*>(image_out) + y * format.width * format.pixel_stride +
                  c * format.channel_stride;
      const auto store = [&](const auto* in, const auto& bits_of) {
        for (u32 x = 0; x < format.width; ++x) {
          out[x * format.pixel_stride] = static_cast<Bits>(bits_of(in[x * step]));
        }
      };
      if (max_value > 0) {
        store(reinterpret_cast<const u16*>(resized.row(y - band.top)) + first,
              [&](u32 sample) { return normalization.bits_of(sample, max_value, c); });
      } else {
        store(resized.row(y - band.top) + first,
              [of_channel = &lut[256 * c]](u32 sample) { return of_channel[sample]; });
      }
    }
  }
}

void TensorResizer::run_on_cpu(const Operands& operands, const Host& host) const {
  const std::vector<u8*> outputs = rows_in(operands.out_tensors);
  const std::vector<u32> lut = make_lut();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!specs_[i]) {
      std::fill_n(outputs[i], format_.samples() * format_.sample_bytes, 0);
    }
  }
  const auto wide = format_.sample_bytes == 2 ? &TensorResizer::convert_band<u16>
                                              : &TensorResizer::convert_band<u32>;
  const auto convert_band = format_.sample_bytes == 1 ? &TensorResizer::convert_band<u8> : wide;
  resize_on_cpu(specs_, operands.in, host, [&](const Band& band, const RenderBand& render) {
    const size_t pitch_bytes =
        size_t{format_.width} * format_.channels * (max_wide_value(specs_[band.image]) > 0 ? 2 : 1);
    const gpu::Block memory = host.scratch(pitch_bytes * (band.bottom - band.top));
    const Rows resized{memory.get(), pitch_bytes, static_cast<int>(format_.width),
                       band.bottom - band.top};
    render(resized);
    (this->*convert_band)(band, resized, lut, outputs[band.image]);
  });
}

void TensorResizer::plan(const Operands& operands, ItemRange range,
                         gpu::LaunchPlan& launches) const {
  const std::vector<u8*> outputs = rows_in(operands.out_tensors);
  const DType dtype = normalization_.dtype;
  const size_t sample_bytes = format_.sample_bytes;
  Plan plan(launches, 1, dtype != DType::uint8 ? std::optional(normalization_) : std::nullopt);
  for (size_t i = range.first; i < range.end; ++i) {
    const ImageRef canvas{reinterpret_cast<size_t>(outputs[i]),
                          sample_bytes * format_.width * format_.pixel_stride,
                          sample_bytes * format_.channel_stride,
                          0,
                          static_cast<int>(format_.width),
                          static_cast<int>(format_.height),
                          static_cast<u8>(sample_bytes * format_.pixel_stride),
                          false};
    if (const std::optional<ResizeSpec>& spec = specs_[i]) {
      plan.add(*spec, ref_of(operands.in[i]), canvas, flips_[i]);
    } else {
      plan.add_zeros(canvas, static_cast<int>(format_.channels), dtype);
    }
  }
  plan.finish();
}

}  // namespace pixrush::ops::resize
