// libjpeg-turbo's "fancy" upsampling for the common layouts, a block at a time. planes.hpp has the
// same rules for one pixel of any layout.
#pragma once

#include "formats/jpeg/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"
#include "pixel/ycbcr.hpp"

namespace pixrush::jpeg {

struct ChromaRows {
  int of[2][kBlockSide];  // The values are centred on zero.
};

// Upsamples one chroma component for one luma block, two rows of pixels at a time.
template <Chroma kChroma>
class Upsampler;

template <>
class Upsampler<Chroma::none> {
 public:
  __device__ Upsampler(const u8* /*samples*/, const Plane& /*plane*/, int /*x*/, int /*y*/) {}
  static __device__ __forceinline__ ChromaRows next() { return {}; }
};

template <>
class Upsampler<Chroma::full> {
 public:
  __device__ Upsampler(const u8* samples, const Plane& plane, int x, int y)
      : row_(samples + static_cast<size_t>(y) * plane.pitch_bytes + x), pitch_(plane.pitch_bytes) {}

  __device__ __forceinline__ ChromaRows next() {
    ChromaRows rows;
#pragma unroll
    for (auto& row : rows.of) {
      const uint2 bytes = *reinterpret_cast<const uint2*>(row_);
      row_ += pitch_;
#pragma unroll
      for (int i = 0; i < kBlockSide; ++i) {
        row[i] =
            gpu::dot_bytes(i < 4 ? bytes.x : bytes.y, 1U << 8 * (i % 4), -pixel::kChromaCenter);
      }
    }
    return rows;
  }

 private:
  const u8* row_;
  u32 pitch_;
};

// Reads the four samples under a block's row, and one more on each side. Edges are replicated.
class HalfRowReader {
 public:
  // The halves hold samples -1 to 2, and 1 to 4. Each half is all that four pixels need.
  struct Row {
    u32 halves[2];

    // Returns `sum` plus `weight` times (3 near + far) for a pixel.
    [[nodiscard]] __device__ __forceinline__ int blend(int pixel, u32 weight, int sum) const {
      const int near = 1 + pixel % 4 / 2;
      const int far = pixel % 2 == 0 ? near - 1 : near + 1;
      return gpu::dot_bytes(halves[pixel / 4], weight * (3U << 8 * near | 1U << 8 * far), sum);
    }
  };

  __device__ HalfRowReader(const u8* samples, const Plane& plane, int x)
      : pitch_(plane.pitch_bytes), last_y_(plane.last_y) {
    const int first = min(x / 2, plane.last_x & ~3);
    const u32 last = min(plane.last_x - first, 4);
    column_ = samples + first;
    has_left_ = first > 0;
    has_right_ = last == 4;
    const u32 inner = min(1U, last) | min(2U, last) << 4;
    selectors_[0] = (has_left_ ? 4 : 0) | inner << 8;
    selectors_[1] = inner | min(3U, last) << 8 | last << 12;
  }

  [[nodiscard]] __device__ __forceinline__ Row read(int y) const {
    const u8* row = column_ + size_t{pitch_} * static_cast<u32>(min(y, last_y_));
    const u32 middle = *reinterpret_cast<const u32*>(row);
    const u32 left = has_left_ ? row[-1] : 0;
    const u32 right = has_right_ ? row[4] : 0;
    return {{__byte_perm(middle, left, selectors_[0]), __byte_perm(middle, right, selectors_[1])}};
  }

 private:
  const u8* column_;
  u32 pitch_;
  int last_y_;
  u32 selectors_[2];
  bool has_left_;
  bool has_right_;
};

template <>
class Upsampler<Chroma::half_across> {
 public:
  __device__ Upsampler(const u8* samples, const Plane& plane, int x, int y)
      : reader_(samples, plane, x), y_(y) {}

  __device__ __forceinline__ ChromaRows next() {
    ChromaRows rows;
#pragma unroll
    for (auto& row : rows.of) {
      const HalfRowReader::Row samples = reader_.read(y_++);
#pragma unroll
      for (int i = 0; i < kBlockSide; ++i) {
        row[i] = samples.blend(i, 1, 1 + i % 2 - 4 * pixel::kChromaCenter) >> 2;
      }
    }
    return rows;
  }

 private:
  HalfRowReader reader_;
  int y_;
};

template <>
class Upsampler<Chroma::half_both> {
 public:
  __device__ Upsampler(const u8* samples, const Plane& plane, int x, int y)
      : reader_(samples, plane, x),
        y_(y / 2),
        above_(reader_.read(max(y_ - 1, 0))),
        near_(reader_.read(y_)) {}

  __device__ __forceinline__ ChromaRows next() {
    const HalfRowReader::Row below = reader_.read(++y_);
    ChromaRows rows;
#pragma unroll
    for (int i = 0; i < kBlockSide; ++i) {
      const int shared = near_.blend(i, 3, 8 - i % 2 - 16 * pixel::kChromaCenter);
      rows.of[0][i] = above_.blend(i, 1, shared) >> 4;
      rows.of[1][i] = below.blend(i, 1, shared) >> 4;
    }
    above_ = near_;
    near_ = below;
    return rows;
  }

 private:
  HalfRowReader reader_;
  int y_;
  HalfRowReader::Row above_;
  HalfRowReader::Row near_;
};

}  // namespace pixrush::jpeg
