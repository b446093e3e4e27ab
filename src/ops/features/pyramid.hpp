// The grey pyramid for optical flow. Its levels equal those of `pyrDown`, and each has a reflected
// margin, so that reading a window needs no border handling.
#pragma once

#include "gpu/driver/needs_cuda.hpp"
#include "ops/features/frame.hpp"

namespace pixrush::ops::features {

struct Level {
  u8* origin;  // The address of pixel (0, 0). Every row is aligned to a word.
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
  int levels;  // The count is 0 for a batch entry without an image.
  int margin;

  [[nodiscard]] PIXRUSH_HOST_DEVICE int width_of(int level) const {
    return ((width - 1) >> level) + 1;
  }
  [[nodiscard]] PIXRUSH_HOST_DEVICE int height_of(int level) const {
    return ((height - 1) >> level) + 1;
  }
  // pitch_of() and rows_of() include the margins.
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

// As in OpenCV, the pyramid ends before the first level that is no larger than the window.
inline PyramidShape pyramid_for(const Rows& frame, int window, int max_levels) {
  // A window may lie wholly outside the image. Its gradients need one more row, and a further row
  // lets whole words be read past the end of that row.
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

// Each thread computes this many rows, of four pixels on level 0 and of one pixel on other levels.
constexpr int kPyramidRows = 4;
constexpr u32 kPyramidThreads = 256;

PIXRUSH_HOST_DEVICE u32 threads_per_row(const PyramidShape& shape, int level) {
  return shape.pitch_of(level) / (level == 0 ? 4 : 1);
}

PIXRUSH_NEEDS_CUDA(void make_level(const gpu::BatchParams<PyramidJob>& batch, int level,
                                   gpu::Workspace workspace, Stream stream));

}  // namespace pixrush::ops::features
