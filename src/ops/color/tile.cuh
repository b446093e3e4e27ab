// Reads and writes a warp's tile of a row. In between, a lane holds its pixels channel by channel.
#pragma once

#include "gpu/device/block.cuh"
#include "gpu/device/store_row.cuh"
#include "ops/color/launch.hpp"
#include "ops/words.cuh"

namespace pixrush::ops::color {

constexpr int kMaxChannels = 4;
// A group is the pixels whose samples of one channel fill a word. A lane has every 32nd group.
constexpr int kLaneGroups = kTileBytes / 4 / gpu::kWarpSize;
template <class Sample>
constexpr int kGroupPixels = 4 / sizeof(Sample);

struct LanePixels {
  Words<kMaxChannels> groups[kLaneGroups];
};

template <class Sample>
using BitsOf =
    std::conditional_t<sizeof(Sample) == 1, u8, std::conditional_t<sizeof(Sample) == 2, u16, u32>>;

template <class Sample>
__device__ __forceinline__ Sample sample_in(u32 word, int index) {
  return bits_as<Sample>(static_cast<BitsOf<Sample>>(word >> 8 * sizeof(Sample) * index));
}

// Packs sample_at(i) for each pixel of a group.
template <class Sample, class SampleAt>
__device__ __forceinline__ u32 word_of(const SampleAt& sample_at) {
  const auto bits = [&](int i) -> u32 { return bits_as<BitsOf<Sample>>(Sample{sample_at(i)}); };
  if constexpr (sizeof(Sample) == 1) {
    return __byte_perm(__byte_perm(bits(0), bits(1), 0x40), __byte_perm(bits(2), bits(3), 0x40),
                       0x5410);
  } else if constexpr (sizeof(Sample) == 2) {
    return __byte_perm(bits(0), bits(1), 0x5410);
  } else {
    return bits(0);
  }
}

struct TileBuffers {
  struct alignas(16) Buffer {
    u32 words[(kMaxChannels * kTileBytes + gpu::kRowSlackBytes) / 4];
  } of[kBlockWarps];
};

__device__ __forceinline__ u32* warp_buffer() {
  return gpu::shared<TileBuffers>().of[threadIdx.x / gpu::kWarpSize].words;
}

// Reads `count` pixels from (x, y) on. Past them a lane gets any values, but for the pixel that
// completes a pair in `nv12`, which repeats the last.
template <class Sample, Mode kMode>
class TileReader {
 public:
  __device__ __forceinline__ TileReader(const ConversionJob& job, int x, int y, int count)
      : job_(job), image_(job.conversion), x_(x), y_(y), count_(count) {}

  [[nodiscard]] __device__ __forceinline__ LanePixels read() const {
    LanePixels pixels{};
    const bool has_planes = kMode == Mode::ycbcr && image_.components > 0;
    const u8* first = image_.in.row(y_) + x_ * sizeof(Sample) * kChannels;
    if (!has_planes && job_.in.channel_bytes == 0 && count_ * sizeof(Sample) == kTileBytes &&
        bytes_past_word(first) == 0) {
      read_whole_tile(pixels, reinterpret_cast<const u32*>(first));
    } else if (has_planes ? !has_half_chroma() : !can_load_words()) {
      read_samples(pixels, has_planes);
    } else if (has_planes) {
      read_half_chroma(pixels);
    } else {
      read_words(pixels);
    }
    return pixels;
  }

 private:
  static constexpr int kChannels = channels_in(kMode);
  static constexpr int kPixels = kGroupPixels<Sample>;

  __device__ __forceinline__ static void set_group(LanePixels& pixels, int index,
                                                   const Words<kChannels>& interleaved) {
    const Words<kChannels> planes = deinterleave<sizeof(Sample)>(interleaved);
    memcpy(&pixels.groups[index], &planes, sizeof planes);
  }

  __device__ __forceinline__ static void read_whole_tile(LanePixels& pixels, const u32* words) {
    words += threadIdx.x % gpu::kWarpSize * kChannels;
#pragma unroll
    for (int i = 0; i < kLaneGroups; ++i) {
      Words<kChannels> group;
#pragma unroll
      for (int k = 0; k < kChannels; ++k) {
        group.of[k] = __ldg(words + i * gpu::kWarpSize * kChannels + k);
      }
      set_group(pixels, i, group);
    }
  }

  // Groups past the last one repeat it, so that all loads can be issued without a branch.
  [[nodiscard]] __device__ __forceinline__ u32 group_at(int index) const {
    return min(threadIdx.x % gpu::kWarpSize + index * gpu::kWarpSize,
               static_cast<u32>(count_ - 1) / kPixels);
  }
  [[nodiscard]] __device__ __forceinline__ bool repeats_last() const {
    return image_.to_nv12 && count_ % 2 != 0;
  }

  // Whole words may reach past the tile, which they must not do at the image's end.
  [[nodiscard]] __device__ __forceinline__ bool can_load_words() const {
    const bool is_planar = job_.in.channel_bytes != 0;
    const int pixel_bytes = (is_planar ? 1 : kChannels) * static_cast<int>(sizeof(Sample));
    const size_t address_bits =
        reinterpret_cast<size_t>(image_.in.row(y_)) | static_cast<size_t>(job_.in.channel_bytes);
    const size_t excess_bytes =
        (round_up(count_, kPixels) - count_) * pixel_bytes + (address_bits % 4 != 0 ? 3 : 0);
    const size_t later_bytes = (image_.in.height - 1 - y_) * image_.in.pitch_bytes +
                               static_cast<size_t>(image_.in.width - x_ - count_) * pixel_bytes;
    return excess_bytes <= later_bytes && !repeats_last();
  }

  __device__ __forceinline__ void read_words(LanePixels& pixels) const {
    const u8* row = image_.in.row(y_);
    if (kChannels > 1 && job_.in.channel_bytes != 0) {
#pragma unroll
      for (int i = 0; i < kChannels * kLaneGroups; ++i) {
        const u8* plane = row + i / kLaneGroups * job_.in.channel_bytes + x_ * sizeof(Sample);
        pixels.groups[i % kLaneGroups].of[i / kLaneGroups] =
            load_words<1>(plane + 4 * group_at(i % kLaneGroups)).of[0];
      }
      return;
    }
    row += x_ * sizeof(Sample) * kChannels;
#pragma unroll
    for (int i = 0; i < kLaneGroups; ++i) {
      set_group(pixels, i, load_words<kChannels>(row + 4 * kChannels * group_at(i)));
    }
  }

  // The chroma planes follow the luma plane, so that words of luma stay within the buffer.
  [[nodiscard]] __device__ __forceinline__ bool has_half_chroma() const {
    return image_.components == 3 && image_.scales[0].across == 1 && image_.scales[1].across == 2 &&
           image_.scales[2].across == 2 && image_.in.width >= 8 && !repeats_last();
  }

  __device__ __forceinline__ void read_half_chroma(LanePixels& pixels) const {
    const auto* luma = reinterpret_cast<const u8*>(image_.template in_plane<Sample>(0, x_, y_));
#pragma unroll
    for (int i = 0; i < kLaneGroups; ++i) {
      pixels.groups[i].of[0] = load_words<1>(luma + 4 * group_at(i)).of[0];
#pragma unroll
      for (int c = 1; c < 3; ++c) {
        const auto* chroma =
            reinterpret_cast<const u8*>(image_.template in_plane<Sample>(c, x_, y_));
        pixels.groups[i].of[c] = word_of<Sample>([&](int pixel) {
          const u32 index =
              min(group_at(i) * kPixels / 2 + pixel / 2, static_cast<u32>(count_ - 1) / 2);
          return *reinterpret_cast<const Sample*>(
              chroma + index * static_cast<u32>(image_.planes[c].step_bytes));
        });
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ Sample sample_at(int channel, int x,
                                                            bool has_planes) const {
    if constexpr (std::is_unsigned_v<Sample>) {
      if (has_planes && channel < 3) {
        return image_.template plane_sample<Sample>(channel, x, y_);
      }
    }
    const auto* row = image_.in.template row<const Sample>(y_);
    return job_.in.channel_bytes == 0
               ? row[static_cast<size_t>(x) * kChannels + channel]
               : row[channel * (job_.in.channel_bytes / static_cast<int>(sizeof(Sample))) + x];
  }

  // The samples pass through shared memory, since unrolled loads would take too many registers.
  __device__ __forceinline__ void read_samples(LanePixels& pixels, bool has_planes) const {
    const int lane = threadIdx.x % gpu::kWarpSize;
    u32* const words = warp_buffer();
    __syncwarp();
#pragma unroll
    for (int c = 0; c < kChannels; ++c) {
      auto* const samples = reinterpret_cast<Sample*>(words + c * kTileBytes / 4);
#pragma unroll 4
      for (int i = lane; i < round_up(count_, 2); i += gpu::kWarpSize) {
        samples[i] = sample_at(c, x_ + min(i, count_ - 1), has_planes);
      }
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kChannels * kLaneGroups; ++i) {
      pixels.groups[i % kLaneGroups].of[i / kLaneGroups] = words[i * gpu::kWarpSize + lane];
    }
  }

  const ConversionJob& job_;
  const Conversion& image_;
  int x_;
  int y_;
  int count_;
};

// Writes `count` pixels at `to`. They pass through shared memory, from which the warp stores whole
// aligned vectors.
template <class Sample, int kChannels>
__device__ __forceinline__ void write_tile(const LanePixels& pixels, u8* to,
                                           std::ptrdiff_t channel_bytes, int count) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  u32* const words = warp_buffer();
  const auto* const bytes = reinterpret_cast<const u8*>(words);
  const auto channel_count = static_cast<u32>(count * sizeof(Sample));
  __syncwarp();
  if (kChannels > 1 && channel_bytes != 0) {
#pragma unroll
    for (int i = 0; i < kChannels * kLaneGroups; ++i) {
      words[i * gpu::kWarpSize + lane] = pixels.groups[i % kLaneGroups].of[i / kLaneGroups];
    }
    __syncwarp();
#pragma unroll 1
    for (int c = 0; c < kChannels; ++c) {
      gpu::store_row<kTileBytes, gpu::kWarpSize>(to + c * channel_bytes, bytes + c * kTileBytes, 0,
                                                 channel_count, lane);
    }
    return;
  }
  struct alignas(kChannels == 3 ? 4 : 4 * kChannels) Group {
    Words<kChannels> words;
  };
#pragma unroll
  for (int i = 0; i < kLaneGroups; ++i) {
    Words<kChannels> planes;
    memcpy(&planes, &pixels.groups[i], sizeof planes);
    reinterpret_cast<Group*>(words)[i * gpu::kWarpSize + lane] = {
        interleave<sizeof(Sample)>(planes)};
  }
  __syncwarp();
  gpu::store_row<kChannels * kTileBytes, gpu::kWarpSize>(to, bytes, 0, kChannels * channel_count,
                                                         lane);
}

}  // namespace pixrush::ops::color
