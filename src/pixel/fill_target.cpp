#include "pixel/fill_target.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/pool.hpp"
#include "pixel/convert.hpp"

namespace pixrush::pixel {
namespace {

// A stretch of one output row.
struct Run {
  const u8* from;
  std::ptrdiff_t step_bytes;
  u8* to;
  int count;
  int dropped_bits;
  u32 opaque;
};

using RunConverter = void (*)(const Run&);

// With the modes known at compile time, convert() folds to a few instructions.
template <class In, class Out, Mode kFrom, Mode kTo>
void convert_run(const Run& run) {
  const Run local = run;  // Stores of bytes could alias the original.
  for (int x = 0; x < local.count; ++x) {
    const auto* in = reinterpret_cast<const In*>(local.from + x * local.step_bytes);
    Pixel pixel{};
    for (int c = 0; c < channels_of(kFrom); ++c) {
      pixel.channel[c] = sizeof(In) > 1 ? in[c] >> local.dropped_bits : in[c];
    }
    pixel = convert(pixel, kFrom, kTo, local.opaque);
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

void transform(const Stored& stored, const ImageView& samples, const Target& target,
               Interruption& interruption) {
  const RunConverter converter = samples.dtype == DType::uint8
                                     ? converter_from<u8>(stored.mode, target)
                                     : converter_from<u16>(stored.mode, target);
  const auto offset_of = [&](Point point) {
    return point.y * samples.pitch_bytes + point.x * samples.pixel_stride_bytes;
  };
  // A turned picture is read down its columns, so narrow strips keep those rows in the cache.
  constexpr int kSidewaysStrip = 64;
  constexpr int kRowsPerCheck = 64;
  const ImageView& view = target.view;
  const int strip = target.placement.is_sideways() ? kSidewaysStrip : view.width;
  for (int x = 0; x < view.width; x += strip) {
    for (int y = 0; y < view.height; ++y) {
      if (y % kRowsPerCheck == 0) {
        interruption.check();
      }
      converter({static_cast<const u8*>(samples.data) + offset_of(target.placement.source_of(x, y)),
                 offset_of(target.placement.across),
                 static_cast<u8*>(view.data) + y * view.pitch_bytes + x * view.pixel_bytes(),
                 std::min(strip, view.width - x), stored.bits - target.bits,
                 (1U << target.bits) - 1});
    }
  }
}

}  // namespace

void fill_target(const Stored& stored, const Target& target, Interruption& interruption,
                 const std::function<void(const ImageView&)>& decode) {
  if (keeps_shape(stored, target) && (target.mode == stored.mode || target.mode == Mode::luma)) {
    decode(target.view);
    return;
  }
  ImageView samples = native_view(stored);
  const gpu::Allocation memory = gpu::allocate(gpu::MemoryKind::pageable, samples.packed_bytes());
  samples.data = memory.get();
  decode(samples);
  transform(stored, samples, target, interruption);
}

}  // namespace pixrush::pixel
