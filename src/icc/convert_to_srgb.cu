#include "gpu/device/global_memory.cuh"
#include "gpu/device/kernel.cuh"
#include "icc/job.hpp"

namespace pixrush::icc {
namespace srgb_kernel {

constexpr u32 kThreads = 512;

template <class Tables>
struct BlockTables {
  typename Tables::Profile profile;
  typename Tables::Encoding encoding;
};

union SharedTables {
  BlockTables<ByteTables> bytes;
  BlockTables<FineTables> fine;
};

// The consecutive groups of one image that a thread block converts.
struct Share {
  ImageView view;
  u32 groups_per_row;
  u32 first_row;
  u32 first_group;  // Its index within that row.
  u32 groups;

  struct Group {
    u8* row;
    int index;
  };
  [[nodiscard]] __device__ Group group(u32 i) const {
    const u32 rows = (first_group + i) / groups_per_row;
    return {gpu::assume_global(static_cast<u8*>(view.data)) + (first_row + rows) * view.pitch_bytes,
            static_cast<int>(first_group + i - rows * groups_per_row)};
  }
};

template <class Table>
__device__ void load_table(Table& to, const u8* from) {
  for (u32 i = threadIdx.x; i < sizeof(Table) / sizeof(uint4); i += kThreads) {
    reinterpret_cast<uint4*>(&to)[i] = reinterpret_cast<const uint4*>(from)[i];
  }
}

// Converts a group from `kVectors` aligned vectors: one of each plane, or consecutive ones.
template <class Sample, int kVectors, bool kIsPlanar, class Tables>
__device__ __forceinline__ void convert_vectors(const Converter<Tables>& converter, u8* first,
                                                std::ptrdiff_t plane_bytes) {
  constexpr int kPixels = kVectorBytes / sizeof(Sample);
  constexpr int kColors = kVectors == 1 ? 1 : 3;
  constexpr int kPerWord = sizeof(u32) / sizeof(Sample);
  constexpr int kBits = 8 * sizeof(Sample);
  const auto vector_at = [&](int v) {
    return reinterpret_cast<uint4*>(first + v * (kIsPlanar ? plane_bytes : kVectorBytes));
  };
  u32 in[4 * kVectors];
  u32 out[4 * kVectors] = {};
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    const uint4 vector = *vector_at(v);
    in[4 * v] = vector.x;
    in[4 * v + 1] = vector.y;
    in[4 * v + 2] = vector.z;
    in[4 * v + 3] = vector.w;
  }
#pragma unroll
  for (int x = 0; x < kPixels; ++x) {
    const auto index_of = [&](int c) { return kIsPlanar ? c * kPixels + x : x * kVectors + c; };
    const auto sample = [&](int c) -> u32 {
      return static_cast<Sample>(in[index_of(c) / kPerWord] >> (index_of(c) % kPerWord * kBits));
    };
    Rgb color{};
#pragma unroll
    for (int c = 0; c < kColors; ++c) {
      color.channel[c] = sample(c);
    }
    color = converter.template convert<kColors>(color);
#pragma unroll
    for (int c = 0; c < kVectors; ++c) {
      out[index_of(c) / kPerWord] += (c < kColors ? color.channel[c % 3] : sample(c))
                                     << (index_of(c) % kPerWord * kBits);
    }
  }
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    *vector_at(v) = uint4{out[4 * v], out[4 * v + 1], out[4 * v + 2], out[4 * v + 3]};
  }
}

// One thread handles one group at a time. Those at a row's ends go pixel by pixel.
template <class Sample, int kVectors, bool kIsPlanar, class Tables>
__device__ void convert_groups(const Converter<Tables>& converter, const Share& share) {
  constexpr int kPixels = kVectorBytes / sizeof(Sample);
  constexpr int kPixelBytes = (kIsPlanar ? 1 : kVectors) * sizeof(Sample);
  constexpr bool kIsTriple = kPixelBytes % 3 == 0;
  constexpr u32 kInverseOf3 = 11;  // 3 times this is 1, modulo 16 or 8.
  const ImageView& view = share.view;
  for (u32 i = threadIdx.x; i < share.groups; i += kThreads) {
    const Share::Group group = share.group(i);
    const u32 gap_bytes = (0 - reinterpret_cast<size_t>(group.row)) % kVectorBytes;
    const int first_aligned = static_cast<int>(
        kIsTriple ? gap_bytes / sizeof(Sample) * kInverseOf3 % kPixels : gap_bytes / kPixelBytes);
    const i64 left = first_aligned + (i64{group.index} - 1) * kPixels;
    if (left >= 0 && left + kPixels <= view.width) {
      convert_vectors<Sample, kVectors, kIsPlanar>(converter, group.row + left * kPixelBytes,
                                                   view.channel_stride_bytes);
      continue;
    }
#pragma unroll 1
    for (i64 x = left < 0 ? 0 : left; x < left + kPixels && x < view.width; ++x) {
      converter.template convert_at<Sample, (kVectors == 1 ? 1 : 3)>(group.row + x * kPixelBytes,
                                                                     view.channel_stride_bytes);
    }
  }
}

// One thread handles one pixel at a time, for any strides.
template <class Sample, class Tables>
__device__ void convert_pixels(const Converter<Tables>& converter, const Share& share) {
  constexpr u32 kPixels = kVectorBytes / sizeof(Sample);
  const ImageView& view = share.view;
  for (u32 i = threadIdx.x; i < share.groups * kPixels; i += kThreads) {
    const Share::Group group = share.group(i / kPixels);
    const i64 x = i64{group.index} * kPixels + i % kPixels;
    if (x >= view.width) {
      continue;
    }
    u8* pixel = group.row + x * view.pixel_stride_bytes;
    if (view.channels == 1) {
      converter.template convert_at<Sample, 1>(pixel, 0);
    } else {
      converter.template convert_at<Sample, 3>(pixel, view.channel_stride_bytes);
    }
  }
}

// `Sample` is the usual type for the tables, and `Other` is the other one.
template <class Sample, class Other, class Tables>
__device__ void convert_share(BlockTables<Tables>& tables, const Job& job, const Share& share,
                              gpu::Workspace workspace) {
  load_table(tables.profile, workspace[job.profile]);
  load_table(tables.encoding, workspace[job.encoding]);
  __syncthreads();
  const Converter<Tables> converter(tables.profile, tables.encoding, job.bits, job.is_bgr);
  const ImageView& view = share.view;
  const bool is_planar = view.pixel_stride_bytes == sizeof(Sample);
  const bool is_interleaved = view.channel_stride_bytes == sizeof(Sample) &&
                              view.pixel_stride_bytes == view.channels * i64{sizeof(Sample)};
  const size_t row_addresses = reinterpret_cast<size_t>(view.data) | view.pitch_bytes;
  if ((view.dtype == DType::uint8) != (sizeof(Sample) == 1)) {
    convert_pixels<Other>(converter, share);
  } else if (is_planar && view.channels == 1) {
    convert_groups<Sample, 1, true>(converter, share);
  } else if (is_planar && view.channel_stride_bytes % kVectorBytes == 0) {
    convert_groups<Sample, 3, true>(converter, share);
  } else if (is_interleaved && view.channels == 3) {
    convert_groups<Sample, 3, false>(converter, share);
  } else if (is_interleaved && row_addresses % (4 * sizeof(Sample)) == 0) {
    convert_groups<Sample, 4, false>(converter, share);
  } else {
    convert_pixels<Sample>(converter, share);
  }
}

// A block copies its image's tables to shared memory, and converts a share of that image.
__global__ void __launch_bounds__(kThreads, gpu::clamp_blocks_per_sm(kThreads, 2))
    convert_images(const __grid_constant__ Launch launch, gpu::Workspace workspace,
                   gpu::Workspace staging) {
  const auto [job, block] = launch.jobs.locate(workspace, blockIdx.x);
  const u64 first = u64{block} * launch.groups_per_block;
  const u64 left = u64{job.groups_per_row} * job.view.height - first;
  Share share{job.view, job.groups_per_row, static_cast<u32>(first / job.groups_per_row),
              static_cast<u32>(first % job.groups_per_row),
              left < launch.groups_per_block ? static_cast<u32>(left) : launch.groups_per_block};
  share.view.data = job.view.data != nullptr ? job.view.data : staging[job.staged];
  auto& tables = gpu::shared<SharedTables>();
  if (job.bits == 8) {
    convert_share<u8, u16>(tables.bytes, job, share, workspace);
  } else {
    convert_share<u16, u8>(tables.fine, job, share, workspace);
  }
}

}  // namespace srgb_kernel

void convert_to_srgb(const Launch& launch, gpu::Workspace workspace, gpu::Workspace staging,
                     Stream stream) {
  using namespace srgb_kernel;
  gpu::launch(convert_images, {launch.jobs.blocks, kThreads}, stream, launch, workspace, staging);
}

}  // namespace pixrush::icc
