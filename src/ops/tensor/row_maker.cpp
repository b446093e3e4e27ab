#include "ops/tensor/row_maker.hpp"

#include <algorithm>

#include "ops/resize/cpu.hpp"
#include "ops/resize/plan.hpp"

namespace pixrush::ops::tensor {
namespace {

using resize::Normalization;
using resize::ResizeSpec;
using resize::TensorFormat;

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

ImageView resized_shape(const ResizeSpec& spec) {
  return {nullptr, spec.canvas.width, spec.canvas.height, spec.channels, spec.dtype};
}

// Returns the spec that only normalises what another has made.
ResizeSpec copy_spec(const ResizeSpec& spec, Mode mode) {
  return resize::spec_for(
      {.view = resized_shape(spec), .mode = mode, .bits = spec.bits, .warning = {}},
      ResizeOptions{spec.canvas.width, spec.canvas.height});
}

// The compiler must assume that stores of bytes alias members, so the parameters are copies.
template <class Bits, class Sample, class BitsOf>
void convert_row(TensorFormat format, const Sample* in, bool flips, Bits* out, BitsOf bits_of) {
  const std::ptrdiff_t step = (flips ? -1 : 1) * static_cast<std::ptrdiff_t>(format.channels);
  in += flips ? (format.width - 1) * format.channels : 0;
  for (u32 c = 0; c < format.channels; ++c) {
    Bits* plane = out + c * format.channel_stride;
    for (u32 x = 0; x < format.width; ++x) {
      plane[x * format.pixel_stride] = static_cast<Bits>(bits_of(in[x * step + c], c));
    }
  }
}

}  // namespace

RowMaker::RowMaker(const LoadOptions& options, std::vector<const RowSpec*> specs)
    : format_(format_of(options)),
      normalization_(normalization_of(options)),
      specs_(std::move(specs)) {}

bool RowMaker::make_same_rows(const LoadOptions& a, const LoadOptions& b) {
  return format_of(a) == format_of(b) && normalization_of(a) == normalization_of(b);
}

std::vector<ImageRef> RowMaker::canvases_of(const Operands& operands) const {
  const size_t sample_bytes = format_.sample_bytes;
  std::vector<ImageRef> canvases;
  canvases.reserve(specs_.size());
  for (const ImageView& tensor : operands.out_tensors) {
    for (int i = 0; i < tensor.height; ++i) {
      canvases.push_back({reinterpret_cast<size_t>(rows_of(tensor).row(i)),
                          sample_bytes * format_.width * format_.pixel_stride,
                          sample_bytes * format_.channel_stride, 0, static_cast<int>(format_.width),
                          static_cast<int>(format_.height),
                          static_cast<u8>(sample_bytes * format_.pixel_stride), false});
    }
  }
  return canvases;
}

std::vector<u32> RowMaker::make_lut() const {
  std::vector<u32> lut(256 * format_.channels);
  for (size_t i = 0; i < lut.size(); ++i) {
    lut[i] = normalization_.bits_of(i % 256, 255, i / 256);
  }
  return lut;
}

// `resized` starts at the band's top.
void RowMaker::convert_band(const Band& band, const Rows& resized, bool flips,
                            std::span<const u32> lut, const ImageRef& canvas) const {
  const ResizeSpec& spec = specs_[band.image]->resize;
  const auto from_byte = [table = lut.data()](u32 sample, u32 c) {
    return table[256 * c + sample];
  };
  const auto from_word = [normalization = normalization_,
                          max_value = static_cast<u32>(spec.max_value())](u32 sample, u32 c) {
    return normalization.bits_of(sample, max_value, c);
  };
  const auto convert = [&]<class Bits>(Bits /*type*/) {
    for (int y = band.top; y < band.bottom; ++y) {
      Bits* out = canvas.resolve({}, 0).row<Bits>(y);
      if (spec.is_bytes()) {
        convert_row(format_, resized.row(y - band.top), flips, out, from_byte);
      } else {
        convert_row(format_, resized.row<u16>(y - band.top), flips, out, from_word);
      }
    }
  };
  if (format_.sample_bytes == 1) {
    convert(u8{});
  } else if (format_.sample_bytes == 2) {
    convert(u16{});
  } else {
    convert(u32{});
  }
}

void RowMaker::clear_on_cpu(const ImageRef& region) const {
  const u32 planes = format_.channels / format_.pixel_stride;
  for (u32 plane = 0; plane < planes; ++plane) {
    const Rows rows = region.channel(static_cast<int>(plane)).resolve({}, 0);
    for (int y = 0; y < rows.height; ++y) {
      std::fill_n(rows.row(y), static_cast<size_t>(rows.width) * region.pixel_stride_bytes, 0);
    }
  }
}

size_t RowMaker::augment_on_cpu(const Operands& operands, std::span<const ImageRef> canvases,
                                size_t first, std::span<const u32> lut, const Host& host) const {
  adjust::Schedule schedule;
  std::vector<std::optional<ResizeSpec>> resizes(specs_.size());
  std::vector<ImageView> shapes(specs_.size());
  std::vector<ImageRef> resized(specs_.size());
  std::vector<ImageRef> augmented(specs_.size());
  size_t end = first;
  for (; end < specs_.size() && !schedule.is_full(); ++end) {
    if (const RowSpec* spec = specs_[end]; spec != nullptr && spec->has_program()) {
      resizes[end] = spec->resize;
      shapes[end] = resized_shape(spec->resize);
      resized[end] = schedule.reserve_image(shapes[end]);
      augmented[end] = schedule.add(spec->edits.program, shapes[end], resized[end], {});
    }
  }
  const gpu::Block memory = schedule.allocate(host);
  const auto rows_in = [&](const ImageRef& image, const Band& band) {
    return image.region(0, band.top, image.width, band.bottom - band.top)
        .resolve({memory.get()}, 0);
  };
  resize::resize_on_cpu(resizes, operands.in, host,
                        [&](const Band& band, const resize::RenderBand& render) {
                          const Rows rows = rows_in(resized[band.image], band);
                          render(rows);
                          if (specs_[band.image]->edits.flips) {
                            resize::mirror_rows(rows, shapes[band.image].pixel_bytes());
                          }
                        });
  schedule.run_on_cpu({memory.get()}, host);
  host.for_each_band(shapes, 1, [&](const Band& band) {
    convert_band(band, rows_in(augmented[band.image], band), false, lut, canvases[band.image]);
  });
  return end;
}

void RowMaker::run_on_cpu(const Operands& operands, const Host& host) const {
  const std::vector<ImageRef> canvases = canvases_of(operands);
  const std::vector<u32> lut = make_lut();
  std::vector<std::optional<ResizeSpec>> resizes(specs_.size());
  size_t augmented_end = 0;
  for (size_t i = 0; i < specs_.size(); ++i) {
    if (specs_[i] == nullptr) {
      clear_on_cpu(canvases[i]);
    } else if (!specs_[i]->has_program()) {
      resizes[i] = specs_[i]->resize;
    } else if (i >= augmented_end) {
      augmented_end = augment_on_cpu(operands, canvases, i, lut, host);
    }
  }
  resize::resize_on_cpu(
      resizes, operands.in, host, [&](const Band& band, const resize::RenderBand& render) {
        const RowSpec& spec = *specs_[band.image];
        const size_t pitch_bytes = resized_shape(spec.resize).row_bytes();
        const gpu::Block memory = host.scratch(pitch_bytes * (band.bottom - band.top));
        const Rows resized{memory.get(), pitch_bytes, spec.resize.canvas.width,
                           band.bottom - band.top};
        render(resized);
        convert_band(band, resized, spec.edits.flips, lut, canvases[band.image]);
      });
  for (size_t i = 0; i < specs_.size(); ++i) {
    if (specs_[i] != nullptr) {
      clear_on_cpu(canvases[i].region(specs_[i]->edits.erased));
    }
  }
}

// A row with a program is resized into the workspace, and is normalised after its program.
void RowMaker::plan(const Operands& operands, ItemRange range, gpu::LaunchPlan& launches) const {
  const std::vector<ImageRef> canvases = canvases_of(operands);
  const DType dtype = normalization_.dtype;
  const auto channels = static_cast<int>(format_.channels);
  std::optional<resize::Plan> to_workspace;
  adjust::Schedule schedule(launches, 1);
  resize::Plan to_rows(launches, 1,
                       dtype != DType::uint8 ? std::optional(normalization_) : std::nullopt);
  for (size_t i = range.first; i < range.end; ++i) {
    if (specs_[i] == nullptr) {
      to_rows.add_zeros(canvases[i], channels, dtype);
      continue;
    }
    const auto& [spec, edits] = *specs_[i];
    if (specs_[i]->has_program()) {
      if (!to_workspace) {
        to_workspace.emplace(launches, 1, std::nullopt);
      }
      const ImageRef resized = schedule.reserve_image(resized_shape(spec));
      to_workspace->add(spec, ref_of(operands.in[i]), resized, edits.flips);
      to_rows.add(copy_spec(spec, edits.program.mode()),
                  schedule.add(edits.program, resized_shape(spec), resized, {}), canvases[i],
                  false);
    } else {
      to_rows.add(spec, ref_of(operands.in[i]), canvases[i], edits.flips);
    }
    if (edits.erased != Crop{}) {
      to_rows.erase(canvases[i].region(edits.erased), channels, dtype);
    }
  }
  if (to_workspace) {
    to_workspace->finish();
    schedule.add_launches();
  }
  to_rows.finish();
}

}  // namespace pixrush::ops::tensor
