// Lets one thread read or write a row of any alignment with aligned vectors, a fragment at a time.
// Fragments may begin before the row and end after it.
#pragma once

#include "formats/png/decode/job.hpp"
#include "gpu/device/intrinsics.cuh"

namespace pixrush::png {

constexpr u32 kFragmentWords = kFragmentBytes / sizeof(u32);
constexpr int kVectorBytes = sizeof(uint4);
constexpr int kFragmentVectors = kFragmentBytes / kVectorBytes;

struct Fragment {
  u32 words[kFragmentWords];
};

// Returns the fragment that starts `bytes`, less than a vector, into `lead` followed by `tail`.
// Registers cannot be indexed, so the function uses selects.
__device__ __forceinline__ Fragment shifted(uint4 lead, const Fragment& tail, u32 bytes) {
  u32 words[4 + kFragmentWords] = {lead.x, lead.y, lead.z, lead.w};
#pragma unroll
  for (u32 i = 0; i < kFragmentWords; ++i) {
    words[4 + i] = tail.words[i];
  }
#pragma unroll
  for (u32 i = 0; i < kFragmentWords + 2; ++i) {
    words[i] = (bytes & 8) != 0 ? words[i + 2] : words[i];
  }
#pragma unroll
  for (u32 i = 0; i < kFragmentWords + 1; ++i) {
    words[i] = (bytes & 4) != 0 ? words[i + 1] : words[i];
  }
  Fragment fragment{};
#pragma unroll
  for (u32 i = 0; i < kFragmentWords; ++i) {
    fragment.words[i] = __funnelshift_r(words[i], words[i + 1], 8 * bytes);
  }
  return fragment;
}

__device__ __forceinline__ uint4 vector_of(const Fragment& fragment, int index) {
  const u32* words = fragment.words + 4 * index;
  return {words[0], words[1], words[2], words[3]};
}

__device__ __forceinline__ u32 misalignment_of(const u8* row, int offset) {
  return (static_cast<u32>(reinterpret_cast<size_t>(row)) + offset) % kVectorBytes;
}

// Reads a row. Bytes before the row are zero, and bytes after it are arbitrary.
class RowSource {
 public:
  // `first` is the offset of the first fragment in the row, and is at most 0.
  __device__ __forceinline__ RowSource(const u8* row, int row_bytes, int first)
      : row_(row),
        row_bytes_(row_bytes),
        shift_(misalignment_of(row, first)),
        at_(first - static_cast<int>(shift_)),
        lead_(without_earlier(load(at_), at_)) {
    load_ahead();
  }

  __device__ __forceinline__ Fragment next() {
    if (at_ + kVectorBytes < 0) {
#pragma unroll
      for (int i = 0; i < static_cast<int>(kFragmentWords); ++i) {
        ahead_.words[i] &= gpu::byte_mask_from(-(at_ + kVectorBytes + 4 * i));
      }
    }
    const Fragment fragment = shifted(lead_, ahead_, shift_);
    lead_ = vector_of(ahead_, kFragmentVectors - 1);
    at_ += kFragmentBytes;
    load_ahead();
    return fragment;
  }

 private:
  static __device__ __forceinline__ uint4 without_earlier(uint4 vector, int at) {
    return {vector.x & gpu::byte_mask_from(-at), vector.y & gpu::byte_mask_from(-at - 4),
            vector.z & gpu::byte_mask_from(-at - 8), vector.w & gpu::byte_mask_from(-at - 12)};
  }

  [[nodiscard]] __device__ __forceinline__ uint4 load(int at) const {
    return at > -kVectorBytes && at < row_bytes_
               ? gpu::load_prefetching_line(reinterpret_cast<const uint4*>(row_ + at))
               : uint4{};
  }

  __device__ __forceinline__ void load_ahead() {
#pragma unroll
    for (int i = 0; i < kFragmentVectors; ++i) {
      const uint4 vector = load(at_ + (i + 1) * kVectorBytes);
      memcpy(ahead_.words + 4 * i, &vector, sizeof vector);
    }
  }

  const u8* row_;
  int row_bytes_;
  u32 shift_;
  int at_;  // The offset of `lead_` in the row.
  uint4 lead_;
  Fragment ahead_{};
};

// A lane buffers the whole vectors of two fragments, and the warp stores them together: the cache
// handles few stores a second, however small they are.
constexpr u32 kBufferVectors = 2 * kFragmentVectors;

struct StoreBuffer {
  uint4 vectors[kBufferVectors];
  struct alignas(16) Destination {
    u8* to;
    u32 filled;  // A bit for each vector that is to be stored.
  } destination;
};

// Writes a row, and no byte outside it. Stores lag by up to a vector. The whole warp must call
// put(), an even number of times.
class RowSink {
 public:
  __device__ __forceinline__ RowSink(u8* row, int row_bytes, int first, StoreBuffer* buffers)
      : row_(row),
        row_bytes_(row_bytes),
        shift_((0 - misalignment_of(row, first)) % kVectorBytes),
        at_(first - kVectorBytes + static_cast<int>(shift_)),
        buffers_(buffers) {}

  __device__ __forceinline__ void put(const Fragment& fragment, bool is_second) {
    const Fragment aligned = shifted(held_, fragment, shift_);
    held_ = vector_of(fragment, kFragmentVectors - 1);
    StoreBuffer& buffer = buffers_[threadIdx.x % gpu::kWarpSize];
    filled_ >>= kFragmentVectors;
#pragma unroll
    for (int i = 0; i < kFragmentVectors; ++i, at_ += kVectorBytes) {
      buffer.vectors[(is_second ? kFragmentVectors : 0) + i] = vector_of(aligned, i);
      if (at_ >= 0 && at_ + kVectorBytes <= row_bytes_) {
        filled_ |= 1U << (kFragmentVectors + i);
      } else if (at_ > -kVectorBytes && at_ < row_bytes_) {
        store_part(vector_of(aligned, i));
      }
    }
    if (is_second) {
      buffer.destination = {row_ + (at_ - static_cast<int>(sizeof buffer.vectors)), filled_};
      store_buffers();
    }
  }

 private:
  __device__ __forceinline__ void store_buffers() const {
    __syncwarp();
#pragma unroll
    for (u32 step = 0; step < kBufferVectors; ++step) {
      const u32 i = step * gpu::kWarpSize + threadIdx.x % gpu::kWarpSize;
      const StoreBuffer& buffer = buffers_[i / kBufferVectors];
      const StoreBuffer::Destination destination = buffer.destination;
      if ((destination.filled >> i % kBufferVectors) % 2 != 0) {
        __stcs(reinterpret_cast<uint4*>(destination.to) + i % kBufferVectors,
               buffer.vectors[i % kBufferVectors]);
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
  StoreBuffer* buffers_;  // The buffers of the whole warp.
  uint4 held_{};
  u32 filled_ = 0;
};

}  // namespace pixrush::png
