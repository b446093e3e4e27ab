// One thread reading or writing a row that starts at any byte, a stride at a time, in aligned
// vectors. Strides may begin before the row and end after it.
#pragma once

#include "formats/png/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {

constexpr u32 kStrideWords = kFragmentBytes / sizeof(u32);
constexpr int kVectorBytes = sizeof(uint4);
constexpr int kStrideVectors = kFragmentBytes / kVectorBytes;

struct Stride {
  u32 words[kStrideWords];
};

// Drops the first `bytes`, fewer than a vector, of `lead` and then `rest`. Registers have no
// addresses, so it selects.
__device__ __forceinline__ Stride shifted(uint4 lead, const Stride& rest, u32 bytes) {
  u32 words[4 + kStrideWords] = {lead.x, lead.y, lead.z, lead.w};
#pragma unroll
  for (u32 i = 0; i < kStrideWords; ++i) {
    words[4 + i] = rest.words[i];
  }
#pragma unroll
  for (u32 i = 0; i < kStrideWords + 2; ++i) {
    words[i] = (bytes & 8) != 0 ? words[i + 2] : words[i];
  }
#pragma unroll
  for (u32 i = 0; i < kStrideWords + 1; ++i) {
    words[i] = (bytes & 4) != 0 ? words[i + 1] : words[i];
  }
  Stride stride{};
#pragma unroll
  for (u32 i = 0; i < kStrideWords; ++i) {
    stride.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * bytes);
  }
  return stride;
}

__device__ __forceinline__ uint4 vector_of(const Stride& stride, int index) {
  const u32* words = stride.words + 4 * index;
  return {words[0], words[1], words[2], words[3]};
}

__device__ __forceinline__ u32 misalignment_of(const u8* row, int offset) {
  return (static_cast<u32>(reinterpret_cast<size_t>(row)) + offset) % kVectorBytes;
}

// Gives zeros before the row, and anything after it.
class RowSource {
 public:
  // `first` is at most 0.
  __device__ __forceinline__ RowSource(const u8* row, int row_bytes, int first)
      : row_(row),
        row_bytes_(row_bytes),
        shift_(misalignment_of(row, first)),
        at_(first - static_cast<int>(shift_)),
        lead_(without_earlier(load(at_), at_)) {
    load_ahead();
  }

  __device__ __forceinline__ Stride next() {
    if (at_ + kVectorBytes < 0) {
#pragma unroll
      for (int i = 0; i < static_cast<int>(kStrideWords); ++i) {
        ahead_.words[i] &= gpu::bytes_from(-(at_ + kVectorBytes + 4 * i));
      }
    }
    const Stride stride = shifted(lead_, ahead_, shift_);
    lead_ = vector_of(ahead_, kStrideVectors - 1);
    at_ += kFragmentBytes;
    load_ahead();
    return stride;
  }

 private:
  static __device__ __forceinline__ uint4 without_earlier(uint4 vector, int at) {
    return {vector.x & gpu::bytes_from(-at), vector.y & gpu::bytes_from(-at - 4),
            vector.z & gpu::bytes_from(-at - 8), vector.w & gpu::bytes_from(-at - 12)};
  }

  [[nodiscard]] __device__ __forceinline__ uint4 load(int at) const {
    return at > -kVectorBytes && at < row_bytes_
               ? gpu::load_with_line(reinterpret_cast<const uint4*>(row_ + at))
               : uint4{};
  }

  __device__ __forceinline__ void load_ahead() {
#pragma unroll
    for (int i = 0; i < kStrideVectors; ++i) {
      const uint4 vector = load(at_ + (i + 1) * kVectorBytes);
      memcpy(ahead_.words + 4 * i, &vector, sizeof vector);
    }
  }

  const u8* row_;
  int row_bytes_;
  u32 shift_;
  int at_;  // Where in the row `lead_` lies.
  uint4 lead_;
  Stride ahead_{};
};

// A lane's whole vectors of two strides, which the warp stores together: the cache takes few
// stores a second, however little they hold.
constexpr u32 kShelfVectors = 2 * kStrideVectors;

struct Shelf {
  uint4 vectors[kShelfVectors];
  struct alignas(16) Label {
    u8* to;
    u32 filled;  // A bit for each vector.
  } label;
};

// Writes only the row's own bytes, and those up to a vector late. The whole warp calls put(), an
// even number of times.
class RowSink {
 public:
  __device__ __forceinline__ RowSink(u8* row, int row_bytes, int first, Shelf* shelves)
      : row_(row),
        row_bytes_(row_bytes),
        shift_((0 - misalignment_of(row, first)) % kVectorBytes),
        at_(first - kVectorBytes + static_cast<int>(shift_)),
        shelves_(shelves) {}

  __device__ __forceinline__ void put(const Stride& stride, bool is_second) {
    const Stride aligned = shifted(held_, stride, shift_);
    held_ = vector_of(stride, kStrideVectors - 1);
    Shelf& shelf = shelves_[threadIdx.x % gpu::kWarpSize];
    filled_ >>= kStrideVectors;
#pragma unroll
    for (int i = 0; i < kStrideVectors; ++i, at_ += kVectorBytes) {
      shelf.vectors[(is_second ? kStrideVectors : 0) + i] = vector_of(aligned, i);
      if (at_ >= 0 && at_ + kVectorBytes <= row_bytes_) {
        filled_ |= 1U << (kStrideVectors + i);
      } else if (at_ > -kVectorBytes && at_ < row_bytes_) {
        store_part(vector_of(aligned, i));
      }
    }
    if (is_second) {
      shelf.label = {row_ + (at_ - static_cast<int>(sizeof shelf.vectors)), filled_};
      store_shelves();
    }
  }

 private:
  __device__ __forceinline__ void store_shelves() const {
    __syncwarp();
#pragma unroll
    for (u32 turn = 0; turn < kShelfVectors; ++turn) {
      const u32 i = turn * gpu::kWarpSize + threadIdx.x % gpu::kWarpSize;
      const Shelf& shelf = shelves_[i / kShelfVectors];
      const Shelf::Label label = shelf.label;
      if ((label.filled >> i % kShelfVectors) % 2 != 0) {
        __stcs(reinterpret_cast<uint4*>(label.to) + i % kShelfVectors,
               shelf.vectors[i % kShelfVectors]);
      }
    }
    __syncwarp();
  }

  __device__ __forceinline__ void store_part(uint4 vector) const {
#pragma unroll 1
    for (int at = at_; at < at_ + kVectorBytes; at += 4) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (static_cast<u32>(at + i) < static_cast<u32>(row_bytes_)) {
          row_[at + i] = static_cast<u8>(vector.x >> 8 * i);
        }
      }
      vector = {vector.y, vector.z, vector.w, 0};
    }
  }

  u8* row_;
  int row_bytes_;
  u32 shift_;
  int at_;
  Shelf* shelves_;  // The warp's.
  uint4 held_{};
  u32 filled_ = 0;
};

}  // namespace pixrush::png
