// The grey pyramid that flow works on. Its levels are `pyrDown`'s, and each has a reflected margin,
// so that no window needs a border.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/frame.hpp"

namespace pixrush::ops::features {

struct Level {
  u8* origin;  // Of pixel (0, 0), aligned to a word, as all rows are.
  int pitch_bytes;
  int width;
  int height;

  [[nodiscard]] PIXRUSH_HOST_DEVICE u8* at(int x, int y) const {
    return origin + static_cast<std::ptrdiff_t>(y) * pitch_bytes + x;
  }
};

struct PyramidShape {
  int width;
  int height;
  int levels;  // 0 for an entry without an image.
  int margin;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int width_of(int level) const {
    return ((width - 1) >> level) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int height_of(int level) const {
    return ((height - 1) >> level) + 1;
  }
  // These two include the margins.
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 pitch_of(int level) const {
    return round_up<u32>(width_of(level) + 2 * margin, 16);
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE u32 rows_of(int level) const {
    return height_of(level) + 2 * margin;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t bytes_before(int level) const {
    size_t bytes = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int finer = 0; finer < level; ++finer) {
      bytes += size_t{pitch_of(finer)} * rows_of(finer);
    }
    return bytes;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE size_t bytes() const { return bytes_before(levels); }
  [[nodiscard]] PIXRUSH_HOST_DEVICE Level level_in(u8* memory, int level) const {
    return {memory + bytes_before(level) + (size_t{pitch_of(level)} + 1) * margin,
            static_cast<int>(pitch_of(level)), width_of(level), height_of(level)};
  }
};

// As in OpenCV, the levels end before one would be no larger than the window.
inline PyramidShape pyramid_for(const Rows& frame, int window, int max_levels) {
  // A window may lie wholly outside. Its gradients take one row more, and another lets whole words
  // be read past the end of that.
  PyramidShape shape{frame.width, frame.height, frame.width > 0 ? 1 : 0, round_up(window + 2, 4)};
  while (shape.levels > 0 && shape.levels < max_levels && shape.width_of(shape.levels) > window &&
         shape.height_of(shape.levels) > window) {
    ++shape.levels;
  }
  return shape;
}

struct PyramidJob {
  Frame frame;
  PyramidShape shape;
  Region<u8> memory;
};

// A thread takes so many rows: of a word on level 0, and of one pixel on the others.
constexpr int kPyramidRows = 4;
constexpr u32 kPyramidThreads = 256;

PIXRUSH_HOST_DEVICE u32 threads_across(const PyramidShape& shape, int level) {
  return shape.pitch_of(level) / (level == 0 ? 4 : 1);
}

PIXRUSH_NEEDS_CUDA(void make_level(const gpu::BatchParams<PyramidJob>& all, int level,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::features
