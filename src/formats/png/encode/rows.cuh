// Reads an image's rows in the file's byte order, and computes each filter's predictions.
#pragma once

#include "formats/png/encode/job.hpp"
#include "formats/png/filters.cuh"

namespace pixrush::png::encoder {

// kWords words of data, preceded by as many bytes as the largest pixel has.
template <u32 kWords>
struct Window {
  static constexpr u32 kLeadWords = 2;
  static constexpr u32 kLeadBytes = kLeadWords * sizeof(u32);

  u32 words[kLeadWords + kWords];

  // Returns the four bytes that lie `distance`, at most kLeadBytes, before word `i` of the data.
  [[nodiscard]] __device__ __forceinline__ u32 before(u32 i, u32 distance) const {
    return distance > sizeof(u32) ? __funnelshift_r(words[i], words[i + 1], 0 - 8 * distance)
                                  : __funnelshift_r(words[i + 1], words[i + 2], 0 - 8 * distance);
  }
  [[nodiscard]] __device__ __forceinline__ u32 at(u32 i) const { return words[kLeadWords + i]; }
};

// Up to four bytes of a row, and the bytes from which they are predicted.
struct Neighbours {
  u32 current;
  u32 left;
  u32 above;
  u32 upper_left;

  [[nodiscard]] __device__ __forceinline__ u32 prediction(Filter filter) const {
    const auto odd_bytes = [](u32 bytes) { return __byte_perm(bytes, 0, 0x4341); };
    switch (filter) {
      case Filter::none:
        return 0;
      case Filter::sub:
        return left;
      case Filter::up:
        return above;
      case Filter::average:
        return (left & above) + ((left ^ above) & 0xFEFEFEFE) / 2;
      default:
        return paeth_of_pairs(left & kPairMask, above & kPairMask, upper_left & kPairMask) +
               paeth_of_pairs(odd_bytes(left), odd_bytes(above), odd_bytes(upper_left)) * 256;
    }
  }

  // Subtracts the prediction from each byte separately, modulo 256.
  [[nodiscard]] __device__ __forceinline__ u32 residual(Filter filter) const {
    constexpr u32 kTops = 0x80808080;
    const u32 predicted = prediction(filter);
    return ((current | kTops) - (predicted & ~kTops)) ^ (~(current ^ predicted) & kTops);
  }
};

constexpr u32 kStripBytes = sizeof(FourWords);

struct Strip {
  Neighbours words[4];
};

class Rows {
 public:
  __device__ __forceinline__ Rows(const Job& job, const Frame& frame)
      : first_(job.first_sample(frame.rows)),
        pitch_bytes_(frame.rows.pitch_bytes),
        row_bytes_(frame.row_bytes),
        pixel_bytes_(frame.pixel_bytes),
        swap_(frame.sample_bytes - 1) {}

  // A strip is read by whole words, which must lie within the row.
  static constexpr u32 kFirstStripStart = Window<4>::kLeadBytes + sizeof(u32) - 1;
  [[nodiscard]] __device__ __forceinline__ bool has_strip_at(u32 x) const {
    return x >= kFirstStripStart && u64{x} + kStripBytes + sizeof(u32) <= row_bytes_;
  }

  // The first row serves as the row above itself, so its filter must not use the row above.
  [[nodiscard]] __device__ __forceinline__ Strip strip(u32 x, u32 y) const {
    const u8* at = first_ + y * pitch_bytes_ + x;
    const Window<4> current = load(at);
    const Window<4> above = load(y > 0 ? at - pitch_bytes_ : at);
    Strip loaded;
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
      loaded.words[i] = {current.at(i), current.before(i, pixel_bytes_), above.at(i),
                         above.before(i, pixel_bytes_)};
    }
    return loaded;
  }

  [[nodiscard]] __device__ __forceinline__ Neighbours byte(u32 x, u32 y) const {
    const u8* at = first_ + y * pitch_bytes_ + (x ^ swap_);
    const bool has_left = x >= pixel_bytes_;
    return {__ldg(at), has_left ? __ldg(at - pixel_bytes_) : 0U,
            y > 0 ? __ldg(at - pitch_bytes_) : 0U,
            has_left && y > 0 ? __ldg(at - pitch_bytes_ - pixel_bytes_) : 0U};
  }

 private:
  // One permutation both aligns the bytes and makes 16-bit samples big-endian.
  [[nodiscard]] __device__ __forceinline__ Window<4> load(const u8* at) const {
    const u32 skipped = reinterpret_cast<size_t>(at) % sizeof(u32);
    const u32* words = reinterpret_cast<const u32*>(at - skipped) - Window<4>::kLeadWords;
    const u32 picks = (0x3210 + 0x1111 * skipped) ^ 0x1111 * swap_;
    Window<4> loaded;
    u32 earlier = __ldg(words);
#pragma unroll
    for (u32 i = 0; i < Window<4>::kLeadWords + 4; ++i) {
      const u32 later = __ldg(words + i + 1);
      loaded.words[i] = __byte_perm(earlier, later, picks);
      earlier = later;
    }
    return loaded;
  }

  const u8* first_;
  std::ptrdiff_t pitch_bytes_;
  u32 row_bytes_;
  u32 pixel_bytes_;
  u32 swap_;
};

}  // namespace pixrush::png::encoder
