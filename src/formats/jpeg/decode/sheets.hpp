// From a file's planes to the buffer of mode `ycbcr` or `nv12`. For host and device.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "pixel/planes.hpp"

namespace pixrush::jpeg {

// A rectangle of the buffer, which is filled in runs along its rows.
struct Sheet {
  static constexpr int kRunSamples = 16;
  static constexpr int kMaxSheets = 4;
  static constexpr int kZeros = -1;

  pixel::Plane place;
  int component;
  bool pairs;  // Whether it has Cb and Cr in turn.

  // Those that the mode lacks are empty.
  static PIXRUSH_HOST_DEVICE Sheet of(const pixel::Target& target, int index) {
    const PlaneGeometry& geometry = target.geometry;
    const ImageView& view = target.view;
    const std::ptrdiff_t sample_bytes = view.channel_stride_bytes;
    if (index < (target.mode == Mode::nv12 ? 2 : geometry.components)) {
      pixel::Plane place =
          pixel::plane_of(target.mode, geometry, index, view.pitch_bytes, sample_bytes);
      place.size.width = target.mode == Mode::nv12 ? view.width : place.size.width;
      return {place, index, target.mode == Mode::nv12 && index == 1};
    }
    if (target.mode == Mode::nv12 || index > geometry.components) {
      return {};
    }
    const auto used = static_cast<std::ptrdiff_t>(pixel::samples_before(geometry, index));
    const auto spare = static_cast<int>(std::ptrdiff_t{view.width} * view.height - used);
    return {{used * sample_bytes, {spare, 1}, 0, sample_bytes}, kZeros, false};
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 runs_across() const {
    return divide_up(place.size.width, kRunSamples);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 runs() const { return runs_across() * place.size.height; }
};

class SheetFiller {
 public:
  PIXRUSH_HOST_DEVICE SheetFiller(const Planes& planes, gpu::Workspace memory,
                                  const pixel::Target& target, u8* buffer, const Sheet& sheet)
      : planes_(&planes),
        memory_(memory),
        target_(&target),
        first_(buffer + sheet.place.offset_bytes),
        sheet_(sheet),
        is_plain_(is_plain(sheet.component) && (!sheet.pairs || is_plain(2))) {}

  PIXRUSH_HOST_DEVICE void fill_run(int run, int y) const {
    const int x = run * Sheet::kRunSamples;
    u8* row = first_ + y * sheet_.place.pitch_bytes;
    if (is_plain_ && x + Sheet::kRunSamples <= target_->geometry.width /
                                                   scale(sheet_.component).across *
                                                   (sheet_.pairs ? 2 : 1)) {
      copy_run(x, y, row + x);
      return;
    }
    for (int at = x; at < x + Sheet::kRunSamples && at < sheet_.place.size.width; ++at) {
      const u32 value = planes_->wide ? sample<u16>(at, y) : sample<u8>(at, y);
      if (target_->view.dtype == DType::uint8) {
        row[at] = static_cast<u8>(value);
      } else {
        reinterpret_cast<u16*>(row)[at] = static_cast<u16>(value);
      }
    }
  }

 private:
  struct alignas(16) Run {
    u64 halves[2];
  };

  [[nodiscard]] PIXRUSH_HOST_DEVICE PlaneScale scale(int c) const {
    return target_->geometry.scales[c];
  }

  // Whether its rows are the file's, or the mean of two of them, and start at a whole word.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_plain(int c) const {
    if (c == Sheet::kZeros || c >= planes_->count || planes_->wide ||
        target_->view.dtype != DType::uint8 || !target_->placement.is_upright()) {
      return false;
    }
    const Plane& plane = planes_->of[c];
    const int top = target_->placement.origin.y;
    return plane.scale_x == scale(c).across &&
           target_->placement.origin.x % (plane.scale_x * sizeof(u64)) == 0 &&
           (scale(c).down == 2 || (scale(c).down == plane.scale_y && top % plane.scale_y == 0));
  }

  // Of row `y` of the sheet.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u64 eight_samples(int c, int x, int y) const {
    const Plane& plane = planes_->of[c];
    const pixel::Point origin = target_->placement.origin;
    const auto load = [&](int picture_y) {
      const int row =
          (origin.y + clamp_to(picture_y, target_->geometry.height - 1)) / plane.scale_y;
      u64 samples = 0;
      __builtin_memcpy(
          &samples,
          __builtin_assume_aligned(plane.row<u8>(memory_, row) + origin.x / plane.scale_x + x, 8),
          sizeof samples);
      return samples;
    };
    const u64 upper = load(y * scale(c).down);
    const u64 lower = scale(c).down == 2 ? load(2 * y + 1) : upper;
    return (upper | lower) - ((upper ^ lower) >> 1 & 0x7F7F'7F7F'7F7F'7F7F);  // Rounding up.
  }

  // The lower four bytes, each with a zero byte after it.
  static PIXRUSH_HOST_DEVICE u64 spread(u64 bytes) {
    const u64 pairs = (bytes & 0xFFFF) | (bytes & 0xFFFF'0000) << 16;
    return (pairs | pairs << 8) & 0x00FF'00FF'00FF'00FF;
  }

  PIXRUSH_HOST_DEVICE void copy_run(int x, int y, u8* to) const {
    Run run{};
    if (sheet_.pairs) {
      const u64 cb = eight_samples(1, x / 2, y);
      const u64 cr = eight_samples(2, x / 2, y);
      run = {{spread(cb) | spread(cr) << 8, spread(cb >> 32) | spread(cr >> 32) << 8}};
    } else {
      run = {{eight_samples(sheet_.component, x, y), eight_samples(sheet_.component, x + 8, y)}};
    }
    if (reinterpret_cast<size_t>(to) % sizeof run == 0) {
      __builtin_memcpy(__builtin_assume_aligned(to, sizeof run), &run, sizeof run);
    } else {
      __builtin_memcpy(to, &run, sizeof run);
    }
  }

  // The mean, over the pixels that it covers, of the file's sample at each. So where the two line
  // up, it is the file's own.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 sample(int at, int y) const {
    const int c = sheet_.pairs ? 1 + at % 2 : sheet_.component;
    const int x = sheet_.pairs ? at / 2 : at;
    if (c == Sheet::kZeros || c >= planes_->count) {
      return c == Sheet::kZeros ? 0 : 1U << (target_->bits - 1);
    }
    const int dropped_bits = planes_->bits - target_->bits;
    const auto source = [&](int picture_x, int picture_y) {
      return target_->placement.source_of(clamp_to(picture_x, target_->geometry.width - 1),
                                          clamp_to(picture_y, target_->geometry.height - 1));
    };
    const auto [across, down] = scale(c);
    if (across * down == 1) {
      return planes_->upsampled<Sample>(memory_, c, source(x, y)) >> dropped_bits;
    }
    u32 sum = across * down / 2;
    for (int dy = 0; dy < down; ++dy) {
      for (int dx = 0; dx < across; ++dx) {
        const pixel::Point from = source(x * across + dx, y * down + dy);
        sum += planes_->sample<Sample>(memory_, c, from.x / planes_->of[c].scale_x,
                                       from.y / planes_->of[c].scale_y);
      }
    }
    return sum / (across * down) >> dropped_bits;
  }

  const Planes* planes_;
  gpu::Workspace memory_;
  const pixel::Target* target_;
  u8* first_;
  Sheet sheet_;
  bool is_plain_;
};

}  // namespace pixrush::jpeg
