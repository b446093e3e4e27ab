// Stage 7, for the common layouts: decodes luma, and while it is at hand upsamples chroma, converts
// and writes the output. That saves a third of the memory traffic, and two thirds of the planes.
#include "gpu/store_row.cuh"
#include "jpeg/decode/color.cuh"
#include "jpeg/decode/tile.cuh"
#include "pixel/convert.hpp"

namespace pixrush::jpeg {
namespace {

constexpr int kTileWidth = kTileBlocksAcross * kBlockSide;
static_assert(kTileBlocksAcross == gpu::kRowLanes);

// The lanes of each row of blocks pass two rows of pixels at a time through here, to store them aligned.
struct alignas(16) TilePixels {
  uint2 luma[kBlockSide][gpu::kWarpSize];
  u8 rows[kTileBlocksDown][2][kTileWidth * 4 + gpu::kRowSlackBytes];
};

struct Scratch {
  union Warp {
    TileCoefficients coefficients;
    TilePixels pixels;
  } of[kTileWarps];
};

struct ChromaRows {
  int of[2][kBlockSide];  // Centred on zero.
};

// One chroma component under one luma block, two rows of pixels at a time.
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
        row[i] = gpu::dot_bytes(i < 4 ? bytes.x : bytes.y, 1U << 8 * (i % 4), -kChromaCenter);
      }
    }
    return rows;
  }

 private:
  const u8* row_;
  u32 pitch_;
};

// The four samples under a block's row with one more on each side, where edges repeat.
class HalfRowReader {
 public:
  // Samples -1 to 2, and 1 to 4: all that four pixels need.
  struct Row {
    u32 halves[2];

    // `weight` times (3 near + far) for a pixel, added to `sum`.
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
    picks_[0] = (has_left_ ? 4 : 0) | inner << 8;
    picks_[1] = inner | min(3U, last) << 8 | last << 12;
  }

  [[nodiscard]] __device__ __forceinline__ Row read(int y) const {
    const u8* row = column_ + size_t{pitch_} * static_cast<u32>(min(y, last_y_));
    const u32 middle = *reinterpret_cast<const u32*>(row);
    const u32 left = has_left_ ? row[-1] : 0;
    const u32 right = has_right_ ? row[4] : 0;
    return {{__byte_perm(middle, left, picks_[0]), __byte_perm(middle, right, picks_[1])}};
  }

 private:
  const u8* column_;
  u32 pitch_;
  int last_y_;
  u32 picks_[2];
  bool has_left_;
  bool has_right_;
};

template <>
class Upsampler<Chroma::half_across> {
 public:
  __device__ Upsampler(const u8* samples, const Plane& plane, int x, int y) : reader_(samples, plane, x), y_(y) {}

  __device__ __forceinline__ ChromaRows next() {
    ChromaRows rows;
#pragma unroll
    for (auto& row : rows.of) {
      const HalfRowReader::Row samples = reader_.read(y_++);
#pragma unroll
      for (int i = 0; i < kBlockSide; ++i) {
        row[i] = samples.blend(i, 1, 1 + i % 2 - 4 * kChromaCenter) >> 2;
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
      : reader_(samples, plane, x), y_(y / 2), above_(reader_.read(max(y_ - 1, 0))), near_(reader_.read(y_)) {}

  __device__ __forceinline__ ChromaRows next() {
    const HalfRowReader::Row below = reader_.read(++y_);
    ChromaRows rows;
#pragma unroll
    for (int i = 0; i < kBlockSide; ++i) {
      const int shared = near_.blend(i, 3, 8 - i % 2 - 16 * kChromaCenter);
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

// Packs a block's row of pixels into its place in a staged row.
__device__ __forceinline__ void stage(const Primaries (&pixels)[kBlockSide], int channels, u32 column, u8* row) {
  if (channels == 3) {
    int bytes[3 * kBlockSide];
#pragma unroll
    for (int i = 0; i < kBlockSide; ++i) {
      bytes[3 * i] = pixels[i].first;
      bytes[3 * i + 1] = pixels[i].green;
      bytes[3 * i + 2] = pixels[i].third;
    }
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const int* from = bytes + 8 * i;
      reinterpret_cast<uint2*>(row)[3 * column + i] = {gpu::pack_saturated(from[0], from[1], from[2], from[3]),
                                                       gpu::pack_saturated(from[4], from[5], from[6], from[7])};
    }
    return;
  }
  u32 rgba[kBlockSide];
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    rgba[i] = gpu::pack_saturated(pixels[i].first, pixels[i].green, pixels[i].third, 255);
  }
  if (channels == 4) {
    reinterpret_cast<uint4*>(row)[2 * column] = {rgba[0], rgba[1], rgba[2], rgba[3]};
    reinterpret_cast<uint4*>(row)[2 * column + 1] = {rgba[4], rgba[5], rgba[6], rgba[7]};
    return;
  }
  u32 gray[2] = {};
#pragma unroll
  for (int i = 0; i < kBlockSide; ++i) {
    gray[i / 4] |= pixel::gray_of(rgba[i] & 255, rgba[i] >> 8 & 255, rgba[i] >> 16 & 255) << 8 * (i % 4);
  }
  reinterpret_cast<uint2*>(row)[column] = {gray[0], gray[1]};
}

// From the luma in `scratch`, of the block at pixel (x, y), to the output. The whole warp calls this.
template <Chroma kChroma>
__device__ __forceinline__ void write_pixels(const Job& job, const Picture& picture, TilePixels& scratch, int x, int y) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 column = lane % kTileBlocksAcross;
  const ImageView view = picture.target.view;
  const pixel::Point origin = picture.target.placement.origin;
  const int tile_x = x / kTileWidth * kTileWidth;
  const int left = max(tile_x, origin.x);
  const int right = min(tile_x + kTileWidth, origin.x + view.width);
  if (left >= right) {
    return;
  }
  const u32 first_byte = (left - tile_x) * view.channels;
  const u32 byte_count = (right - left) * view.channels;
  u8* out_column = static_cast<u8*>(view.data) + static_cast<u32>((left - origin.x) * view.channels);

  const bool bgr = picture.target.mode == Mode::bgr;
  const ChromaWeights first_weights = bgr ? cb_weights() : cr_weights();
  const ChromaWeights third_weights = bgr ? cr_weights() : cb_weights();
  const Plane& shape = picture.planes[1];  // The two chroma planes have the same.
  Upsampler<kChroma> first(job[picture.planes[bgr ? 1 : 2].samples], shape, x, y);
  Upsampler<kChroma> third(job[picture.planes[bgr ? 2 : 1].samples], shape, x, y);
  auto& staged = scratch.rows[lane / kTileBlocksAcross];

#pragma unroll 1
  for (int pair = 0; pair < kBlockSide; pair += 2) {
    const ChromaRows firsts = first.next();
    const ChromaRows thirds = third.next();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const uint2 luma = scratch.luma[pair + row][lane];
      Primaries pixels[kBlockSide];
#pragma unroll
      for (int i = 0; i < kBlockSide; ++i) {
        pixels[i] = to_primaries(i < 4 ? luma.x : luma.y, i % 4, firsts.of[row][i], first_weights,
                                 thirds.of[row][i], third_weights);
      }
      if (kChroma == Chroma::none && view.channels == 1) {
        reinterpret_cast<uint2*>(staged[row])[column] = luma;
      } else {
        stage(pixels, view.channels, column, staged[row]);
      }
    }
    __syncwarp();
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const auto out_y = static_cast<u32>(y + pair + row - origin.y);
      if (out_y < static_cast<u32>(view.height)) {
        gpu::store_row(out_column + out_y * view.pitch_bytes, staged[row], first_byte, byte_count, column);
      }
    }
    __syncwarp();
  }
}

// Each lane asks for one row of each plane, so that the tile's chroma arrives while luma is decoded.
__device__ __forceinline__ void prefetch_chroma(const Job& job, const Picture& picture, int x, int y) {
  const Plane& shape = picture.planes[1];
  const int shift_x = picture.chroma == Chroma::full ? 0 : 1;
  const int shift_y = picture.chroma == Chroma::half_both ? 1 : 0;
  const int row = min(max((y >> shift_y) - shift_y + x / kBlockSide % kBlockSide, 0), shape.last_y);
  const size_t at = size_t{shape.pitch_bytes} * static_cast<u32>(row) + min(x >> shift_x, shape.last_x);
  gpu::prefetch(job[picture.planes[1].samples] + at);
  gpu::prefetch(job[picture.planes[2].samples] + at);
}

// One thread for each luma block.
__global__ void __launch_bounds__(kTileThreads) decode_pixel_tiles(Job job) {
  const gpu::Task task = job[job.pixel_tiles.tasks][blockIdx.x];
  auto& picture = gpu::shared<Picture>();
  gpu::block_copy(&picture, job[job.pictures] + job[job.components][task.item].picture);
  const TileTables& tables = TileTables::load(job, task.item);
  Scratch::Warp& scratch = gpu::shared<Scratch>().of[threadIdx.x / gpu::kWarpSize];

  for_each_tile(job, tables.component, task.index, [&](u32 block_x, u32 block_y) {
    const int x = static_cast<int>(block_x) * kBlockSide;
    const int y = static_cast<int>(block_y) * kBlockSide;
    if (picture.chroma != Chroma::none) {
      prefetch_chroma(job, picture, x, y);
    }
    const BlockSamples samples = decode_block(job, tables, scratch.coefficients, block_x, block_y);
#pragma unroll
    for (int row = 0; row < kBlockSide; ++row) {
      scratch.pixels.luma[row][threadIdx.x % gpu::kWarpSize] = samples.rows[row];
    }
    switch (picture.chroma) {
      case Chroma::none:
        write_pixels<Chroma::none>(job, picture, scratch.pixels, x, y);
        break;
      case Chroma::full:
        write_pixels<Chroma::full>(job, picture, scratch.pixels, x, y);
        break;
      case Chroma::half_across:
        write_pixels<Chroma::half_across>(job, picture, scratch.pixels, x, y);
        break;
      case Chroma::half_both:
        write_pixels<Chroma::half_both>(job, picture, scratch.pixels, x, y);
        break;
    }
    __syncwarp();
  });
}

}  // namespace

void decode_pixels(const Job& job, Stream stream) {
  gpu::launch(decode_pixel_tiles, {job.pixel_tiles.count, kTileThreads}, stream, job);
}

}  // namespace pixrush::jpeg
