// Converts a file's planes to the buffer of mode `ycbcr` or `nv12`, on host and device.
#pragma once

#include "formats/jpeg/decode/planes.hpp"
#include "pixel/planes.hpp"

namespace pixrush::jpeg {

// A rectangle of the buffer, which is filled in runs along its rows.
struct OutputPlane {
  static constexpr int kRunSamples = 16;
  static constexpr int kMaxPlanes = 4;
  static constexpr int kZeros = -1;

  pixel::Plane layout;
  int component;
  bool is_interleaved;  // Whether Cb and Cr are interleaved.

  // The plane is empty if the mode does not have it.
  static PIXRUSH_HOST_DEVICE OutputPlane of(const pixel::Target& target, int index) {
    const PlaneGeometry& geometry = target.geometry;
    const ImageView& view = target.view;
    const std::ptrdiff_t sample_bytes = view.channel_stride_bytes;
    if (index < (target.mode == Mode::nv12 ? 2 : geometry.components)) {
      pixel::Plane layout =
          pixel::plane_of(target.mode, geometry, index, view.pitch_bytes, sample_bytes);
      layout.size.width = target.mode == Mode::nv12 ? view.width : layout.size.width;
      return {layout, index, target.mode == Mode::nv12 && index == 1};
    }
    if (target.mode == Mode::nv12 || index > geometry.components) {
      return {};
    }
    const auto used = static_cast<std::ptrdiff_t>(pixel::samples_before(geometry, index));
    const auto unused = static_cast<int>(std::ptrdiff_t{view.width} * view.height - used);
    return {{used * sample_bytes, {unused, 1}, 0, sample_bytes}, kZeros, false};
  }

  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 runs_across() const {
    return divide_up(layout.size.width, kRunSamples);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 runs() const { return runs_across() * layout.size.height; }
};

class OutputPlaneFiller {
 public:
  PIXRUSH_HOST_DEVICE OutputPlaneFiller(const Planes& planes, gpu::Workspace memory,
                                        const pixel::Target& target, u8* buffer,
                                        const OutputPlane& output)
      : planes_(&planes),
        memory_(memory),
        target_(&target),
        first_(buffer + output.layout.offset_bytes),
        output_(output),
        is_copyable_(is_copyable(output.component) && (!output.is_interleaved || is_copyable(2))) {}

  PIXRUSH_HOST_DEVICE void fill_run(int run, int y) const {
    const int x = run * OutputPlane::kRunSamples;
    u8* row = first_ + y * output_.layout.pitch_bytes;
    if (is_copyable_ && x + OutputPlane::kRunSamples <= target_->geometry.width /
                                                            scale(output_.component).across *
                                                            (output_.is_interleaved ? 2 : 1)) {
      copy_run(x, y, row + x);
      return;
    }
    for (int at = x; at < x + OutputPlane::kRunSamples && at < output_.layout.size.width; ++at) {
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

  // Returns whether each output row is a row of the file or the mean of two, and starts at a word.
  [[nodiscard]] PIXRUSH_HOST_DEVICE bool is_copyable(int c) const {
    if (c == OutputPlane::kZeros || c >= planes_->count || planes_->wide ||
        target_->view.dtype != DType::uint8 || !target_->placement.is_upright()) {
      return false;
    }
    const Plane& plane = planes_->of[c];
    const int top = target_->placement.origin.y;
    return plane.scale_x == scale(c).across &&
           target_->placement.origin.x % (plane.scale_x * sizeof(u64)) == 0 &&
           (scale(c).down == 2 || (scale(c).down == plane.scale_y && top % plane.scale_y == 0));
  }

  // Loads eight samples of row `y` of the output plane.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u64 eight_samples(int c, int x, int y) const {
    const Plane& plane = planes_->of[c];
    const pixel::Point origin = target_->placement.origin;
    const auto load = [&](int image_y) {
      const int row = (origin.y + clamp_to(image_y, target_->geometry.height - 1)) / plane.scale_y;
      u64 samples = 0;
      __builtin_memcpy(
          &samples,
          __builtin_assume_aligned(plane.row<u8>(memory_, row) + origin.x / plane.scale_x + x, 8),
          sizeof samples);
      return samples;
    };
    const u64 upper = load(y * scale(c).down);
    const u64 lower = scale(c).down == 2 ? load(2 * y + 1) : upper;
    return (upper | lower) - ((upper ^ lower) >> 1 & 0x7F7F'7F7F'7F7F'7F7F);  // The mean rounds up.
  }

  // Returns the lower four bytes, each followed by a zero byte.
  static PIXRUSH_HOST_DEVICE u64 spread(u64 bytes) {
    const u64 halves = (bytes & 0xFFFF) | (bytes & 0xFFFF'0000) << 16;
    return (halves | halves << 8) & 0x00FF'00FF'00FF'00FF;
  }

  PIXRUSH_HOST_DEVICE void copy_run(int x, int y, u8* to) const {
    Run run{};
    if (output_.is_interleaved) {
      const u64 cb = eight_samples(1, x / 2, y);
      const u64 cr = eight_samples(2, x / 2, y);
      run = {{spread(cb) | spread(cr) << 8, spread(cb >> 32) | spread(cr >> 32) << 8}};
    } else {
      run = {{eight_samples(output_.component, x, y), eight_samples(output_.component, x + 8, y)}};
    }
    if (reinterpret_cast<size_t>(to) % sizeof run == 0) {
      __builtin_memcpy(__builtin_assume_aligned(to, sizeof run), &run, sizeof run);
    } else {
      __builtin_memcpy(to, &run, sizeof run);
    }
  }

  // Returns the mean of the file's samples over the pixels that the output sample covers. Where the
  // two grids line up, that is the file's sample itself.
  template <class Sample>
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 sample(int at, int y) const {
    const int c = output_.is_interleaved ? 1 + at % 2 : output_.component;
    const int x = output_.is_interleaved ? at / 2 : at;
    if (c == OutputPlane::kZeros || c >= planes_->count) {
      return c == OutputPlane::kZeros ? 0 : 1U << (target_->bits - 1);
    }
    const int dropped_bits = planes_->bits - target_->bits;
    const auto source = [&](int image_x, int image_y) {
      return target_->placement.source_of(clamp_to(image_x, target_->geometry.width - 1),
                                          clamp_to(image_y, target_->geometry.height - 1));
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
  OutputPlane output_;
  bool is_copyable_;
};

}  // namespace pixrush::jpeg
