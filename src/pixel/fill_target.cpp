#include "pixel/fill_target.hpp"

#include <algorithm>
#include <utility>

#include "gpu/memory/pool.hpp"
#include "pixel/convert.hpp"

namespace pixrush::pixel {
namespace {

// A run of consecutive pixels of one output row.
struct Run {
  const u8* from;
  std::ptrdiff_t step_bytes;
  u8* to;
  int count;
  int dropped_bits;
  u32 opaque;
  Background background;
};

using RunConverter = void (*)(const Run&);

// With the modes known at compile time, convert() folds to a few instructions.
template <class In, class Out, Mode kFrom, Mode kTo>
void convert_run(const Run& run) {
  const Run local = run;  // The run is copied, since stores of bytes could alias the reference.
  for (int x = 0; x < local.count; ++x) {
    const auto* in = reinterpret_cast<const In*>(local.from + x * local.step_bytes);
    Pixel pixel{};
    for (int c = 0; c < channels_of(kFrom); ++c) {
      pixel.channel[c] = sizeof(In) > 1 ? in[c] >> local.dropped_bits : in[c];
    }
    pixel = convert(pixel, kFrom, kTo, local.opaque, local.background);
    Out* out = reinterpret_cast<Out*>(local.to) + std::ptrdiff_t{x} * channels_of(kTo);
    for (int c = 0; c < channels_of(kTo); ++c) {
      out[c] = static_cast<Out>(pixel.channel[c]);
    }
  }
}

template <class In, class Out, Mode kFrom>
RunConverter converter_to(Mode to) {
  switch (to) {
    case Mode::rgb:
      return convert_run<In, Out, kFrom, Mode::rgb>;
    case Mode::bgr:
      return convert_run<In, Out, kFrom, Mode::bgr>;
    case Mode::gray:
      return convert_run<In, Out, kFrom, Mode::gray>;
    case Mode::rgba:
      return convert_run<In, Out, kFrom, Mode::rgba>;
    default:
      return convert_run<In, Out, kFrom, kFrom>;
  }
}

template <class In, class Out>
RunConverter converter_between(Mode from, Mode to) {
  switch (from) {
    case Mode::gray:
      return converter_to<In, Out, Mode::gray>(to);
    case Mode::gray_alpha:
      return converter_to<In, Out, Mode::gray_alpha>(to);
    case Mode::rgba:
      return converter_to<In, Out, Mode::rgba>(to);
    case Mode::cmyk:
      return converter_to<In, Out, Mode::cmyk>(to);
    default:
      return converter_to<In, Out, Mode::rgb>(to);
  }
}

template <class In>
RunConverter converter_from(Mode from, const Target& target) {
  return target.view.dtype == DType::uint8 ? converter_between<In, u8>(from, target.mode)
                                           : converter_between<In, u16>(from, target.mode);
}

// A transposed image is read down its columns, so a band's rows must stay in the cache.
constexpr int kBandRows = 64;

// Returns the range of the `size` output rows or columns that show the `count` stored rows from
// `top` on. Output 0 shows the stored row `origin`, and each further output moves by `step`, which
// is 1 or -1.
std::pair<int, int> outputs_showing(int top, int count, int origin, int step, int size) {
  const int first = step > 0 ? top - origin : origin - (top + count - 1);
  return {std::clamp(first, 0, size), std::clamp(first + count, 0, size)};
}

// `band` holds the stored rows from `top` on.
void transform(const StoredImage& stored, const ImageView& band, int top, const Target& target,
               CancelToken& cancel) {
  const RunConverter converter = band.dtype == DType::uint8
                                     ? converter_from<u8>(stored.mode, target)
                                     : converter_from<u16>(stored.mode, target);
  const auto offset_of = [&](Point point) {
    return point.y * band.pitch_bytes + point.x * band.pixel_stride_bytes;
  };
  const ImageView& view = target.view;
  const Placement& placement = target.placement;
  const int origin = placement.origin.y;
  const auto [left, right] =
      placement.is_transposed()
          ? outputs_showing(top, band.height, origin, placement.across.y, view.width)
          : std::pair(0, view.width);
  const auto [first_y, end_y] =
      placement.is_transposed()
          ? std::pair(0, view.height)
          : outputs_showing(top, band.height, origin, placement.down.y, view.height);
  constexpr int kRowsPerCheck = 64;  // A transposed band makes a row for each stored column.
  for (int y = first_y; left < right && y < end_y; ++y) {
    if ((y - first_y) % kRowsPerCheck == 0) {
      cancel.check();
    }
    const Point source = placement.source_of(left, y);
    converter({static_cast<const u8*>(band.data) + offset_of({source.x, source.y - top}),
               offset_of(placement.across),
               static_cast<u8*>(view.data) + y * view.pitch_bytes + left * view.pixel_bytes(),
               right - left, stored.bits - target.bits, (1U << target.bits) - 1,
               target.background});
  }
}

}  // namespace

void fill_target(const StoredImage& stored, const Target& target, CancelToken& cancel,
                 const std::function<void(const ImageView&)>& decode, Rows rows) {
  if (keeps_shape(stored, target) && (target.mode == stored.mode || target.mode == Mode::luma)) {
    decode(target.view);
    return;
  }
  ImageView buffer = native_view(stored);
  buffer.height = rows == Rows::in_bands ? std::min(kBandRows, stored.height) : stored.height;
  const gpu::Allocation memory = gpu::allocate(MemoryKind::pageable, buffer.packed_bytes());
  buffer.data = memory.get();
  if (rows == Rows::all_at_once) {
    decode(buffer);
  }
  ImageView band = buffer;
  for (int top = 0; top < stored.height; top += band.height) {
    band.height = std::min(kBandRows, stored.height - top);
    if (rows == Rows::in_bands) {
      decode(band);
    } else {
      band.data = memory.get() + top * band.pitch_bytes;
    }
    transform(stored, band, top, target, cancel);
  }
}

}  // namespace pixrush::pixel
