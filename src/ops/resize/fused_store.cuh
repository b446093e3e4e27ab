// Writes the fused kernel's tiles of 16 x 16 pixels, in any layout, and normalised for a tensor.
#pragma once

#include "gpu/device/global_memory.cuh"
#include "ops/resize/fused.hpp"
#include "ops/samples.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::resize {

// Lane 4 g + t supplies the interleaved pixels 4 t to 4 t + 3 of rows 2 g and 2 g + 1.
template <int kChannels>
class TileWriter {
 public:
  using LaneRows = Words<kChannels>[2];

  // The warp's tiles begin at (left, top), and have `rows` rows together.
  __device__ __forceinline__ TileWriter(const ImageRef& ref, const Rows& out, u32 sample_bytes,
                                        int left, int top, int rows)
      : ref_(ref), sample_bytes_(sample_bytes), columns_(min(out.width - left, kTileOutputs)) {
    u8* const corner = out.row(top) + static_cast<size_t>(left) * ref.pixel_stride_bytes;
    const bool is_interleaved = ref.is_interleaved(kChannels, sample_bytes);
    const size_t address_bits = reinterpret_cast<size_t>(corner) | out.pitch_bytes |
                                (is_interleaved ? 0 : ref.channel_stride_bytes);
    const bool has_quads = (address_bits & (4 * sample_bytes - 1)) == 0 && columns_ % 4 == 0;
    const int lane = threadIdx.x % gpu::kWarpSize;
    int row = lane / 4 * 2;
    int byte = lane % 4 * 4 * ref.pixel_stride_bytes;
    if (sample_bytes == 1 && is_interleaved && address_bits % sizeof(uint4) == 0 &&
        columns_ == kTileOutputs) {
      method_ = Method::staged_vectors;
      row = lane / kChannels * 2;
      byte = lane % kChannels * static_cast<int>(sizeof(uint4));
    } else if (has_quads && (is_interleaved || ref.pixel_stride_bytes == sample_bytes)) {
      method_ = is_interleaved ? Method::interleaved_quads : Method::planar_quads;
    } else if (sample_bytes == 1 && (is_interleaved || kChannels == 1)) {
      method_ = Method::staged_bytes;
      row = 0;
      byte = lane * (kChannels == 1 ? ref.pixel_stride_bytes : 1);
    }
    address_ = reinterpret_cast<size_t>(corner) + row * out.pitch_bytes + byte;
    rows_left_ = row < kTileOutputs ? rows - row : 0;
  }

  // Writes the next tile. `shared` holds the table for normalising, or else the warps' buffers.
  __device__ __forceinline__ void write(const LaneRows& rows, u32* shared) {
    u8* const to = gpu::global_at<u8>(address_);
    if (method_ <= Method::staged_bytes) {
      u32* const buffer = shared + threadIdx.x / gpu::kWarpSize * 2 * kParityWords;
      stage(rows, buffer);
      method_ == Method::staged_vectors ? write_vectors(buffer, to) : write_bytes(buffer, to);
    } else if (static_cast<int>(threadIdx.x % 4 * 4) < columns_) {
#pragma unroll
      for (int row = 0; row < 2; ++row) {
        if (row < rows_left_) {
          write_pixels(rows[row], shared, to + row * ref_.pitch_bytes);
        }
      }
    }
    address_ += kTileOutputs * ref_.pitch_bytes;
    rows_left_ -= kTileOutputs;
  }

 private:
  enum class Method { staged_vectors, staged_bytes, interleaved_quads, planar_quads, samples };

  // A warp's buffer has the even rows, and then the odd ones.
  static constexpr int kParityWords = gpu::kWarpSize * kChannels;
  static constexpr int kRowBytes = kTileOutputs * kChannels;

  __device__ __forceinline__ static void stage(const LaneRows& rows, u32* buffer) {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 2 * kChannels; ++i) {
      buffer[i / kChannels * kParityWords + threadIdx.x % gpu::kWarpSize * kChannels +
             i % kChannels] = rows[i / kChannels].of[i % kChannels];
    }
    __syncwarp();
  }

  __device__ __forceinline__ void write_vectors(const u32* buffer, u8* to) const {
    const auto* vectors = reinterpret_cast<const uint4*>(buffer) +
                          min(threadIdx.x % gpu::kWarpSize, kParityWords / 4 - 1);
    const uint4 even = vectors[0];
    const uint4 odd = vectors[kParityWords / 4];
    if (rows_left_ > 0) {
      *reinterpret_cast<uint4*>(to) = even;
    }
    if (rows_left_ > 1) {
      *reinterpret_cast<uint4*>(to + ref_.pitch_bytes) = odd;
    }
  }

  __device__ __forceinline__ void write_bytes(const u32* buffer, u8* to) const {
    const int lane = threadIdx.x % gpu::kWarpSize;
#pragma unroll 4
    for (int row = 0; row < min(rows_left_, kTileOutputs); ++row, to += ref_.pitch_bytes) {
      const u8* from =
          reinterpret_cast<const u8*>(buffer + row % 2 * kParityWords) + row / 2 * kRowBytes + lane;
#pragma unroll
      for (int at = 0; at < kRowBytes; at += gpu::kWarpSize) {
        if (lane + at < columns_ * kChannels) {
          to[at] = from[at];
        }
      }
    }
  }

  __device__ __forceinline__ void write_quad(u8* to, u32 a, u32 b, u32 c, u32 d) const {
    if (sample_bytes_ == 2) {
      *reinterpret_cast<uint2*>(to) = {__byte_perm(a, b, 0x5410), __byte_perm(c, d, 0x5410)};
    } else {
      *reinterpret_cast<uint4*>(to) = {a, b, c, d};
    }
  }

  // Writes the lane's four pixels of one row.
  __device__ __forceinline__ void write_pixels(const Words<kChannels>& pixels, const u32* lut,
                                               u8* to) const {
    if (sample_bytes_ == 1 && method_ != Method::samples) {
      const bool is_planar = method_ == Method::planar_quads;
      const Words<kChannels> planes = deinterleave(pixels);
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        *reinterpret_cast<u32*>(is_planar ? ref_.in_channel(to, c) : to + 4 * c) =
            is_planar ? planes.of[c] : pixels.of[c];
      }
      return;
    }
    u32 bits[4 * kChannels];
#pragma unroll
    for (int i = 0; i < 4 * kChannels; ++i) {
      const u32 sample = __byte_perm(pixels.of[i / 4], 0, 0x4440 + i % 4);
      bits[i] = sample_bytes_ == 1 ? sample : lut[i % kChannels * 256 + sample];
    }
    if (method_ == Method::planar_quads) {
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        write_quad(ref_.in_channel(to, c), bits[c], bits[kChannels + c], bits[2 * kChannels + c],
                   bits[3 * kChannels + c]);
      }
    } else if (method_ == Method::interleaved_quads) {
#pragma unroll
      for (int i = 0; i < 4 * kChannels; i += 4) {
        write_quad(to + i * sample_bytes_, bits[i], bits[i + 1], bits[i + 2], bits[i + 3]);
      }
    } else {
      write_samples(bits, to);
    }
  }

  __device__ __forceinline__ void write_samples(u32 (&bits)[4 * kChannels], u8* to) const {
    const int pixels = min(columns_ - static_cast<int>(threadIdx.x % 4 * 4), 4);
#pragma unroll 1
    for (int pixel = 0; pixel < pixels; ++pixel, to += ref_.pixel_stride_bytes) {
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        store_sample(ref_.in_channel(to, c), bits[c], sample_bytes_);
      }
#pragma unroll
      for (int i = 0; i < 3 * kChannels; ++i) {
        bits[i] = bits[i + kChannels];
      }
    }
  }

  const ImageRef& ref_;
  u32 sample_bytes_;
  int columns_;
  Method method_ = Method::samples;
  size_t address_;  // Where the lane's next stores go.
  int rows_left_;   // The rows from there on.
};

}  // namespace pixrush::ops::resize
