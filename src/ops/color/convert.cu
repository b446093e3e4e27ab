#include "gpu/device/dependent_launch.cuh"
#include "gpu/device/global_memory.cuh"
#include "ops/color/tile.cuh"

namespace pixrush::ops::color {
namespace convert_kernel {

constexpr u32 kThreads = kBlockWarps * gpu::kWarpSize;

template <Mode kMode>
using ModeConstant = std::integral_constant<Mode, kMode>;

// Calls visit(ModeConstant) with the mode, which must be one that the sample type has.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Sample, class Visit>
PIXRUSH_HOST_DEVICE void with_mode(Mode mode, const Visit& visit) {
  if (mode == Mode::gray) {
    visit(ModeConstant<Mode::gray>{});
  } else if (mode == Mode::rgb) {
    visit(ModeConstant<Mode::rgb>{});
  } else if (mode == Mode::bgr) {
    visit(ModeConstant<Mode::bgr>{});
  } else if (mode == Mode::rgba) {
    visit(ModeConstant<Mode::rgba>{});
  } else if (mode == Mode::gray_alpha) {
    visit(ModeConstant<Mode::gray_alpha>{});
  } else if constexpr (std::is_unsigned_v<Sample>) {
    mode == Mode::cmyk ? visit(ModeConstant<Mode::cmyk>{}) : visit(ModeConstant<Mode::ycbcr>{});
  }
}

// The modes are template arguments, so that each pair of them gets code without branches.
template <class Sample, Mode kFrom, Mode kTo>
__device__ __forceinline__ void convert_pixels(LanePixels& pixels, u32 opaque) {
  const Modes modes{kFrom, kTo, opaque};
#pragma unroll
  for (Words<kMaxChannels>& group : pixels.groups) {
    Color<Sample> colors[kGroupPixels<Sample>];
#pragma unroll
    for (int i = 0; i < kGroupPixels<Sample>; ++i) {
#pragma unroll
      for (int c = 0; c < kMaxChannels; ++c) {
        colors[i].channel[c] = value_of<Value<Sample>>(sample_in<Sample>(group.of[c], i));
      }
      colors[i] = converted(colors[i], modes);
    }
#pragma unroll
    for (int c = 0; c < kMaxChannels; ++c) {
      if (c < channels_in(modes.to)) {
        group.of[c] =
            word_of<Sample>([&](int i) { return sample_of<Sample>(colors[i].channel[c]); });
      }
    }
  }
}

// Chroma is the rounded mean of each 2 x 2 pixels. An odd side's last pixels count twice.
template <class Sample, Mode kFrom>
__device__ __forceinline__ void convert_to_nv12(const ConversionJob& job, int x, int pair,
                                                int count) {
  const Conversion& image = job.conversion;
  const auto write = [&](const LanePixels& pixels, int y) {
    write_tile<Sample, 1>(pixels, image.out.row(y) + x * sizeof(Sample), 0, round_up(count, 2));
  };
  u32 sums[kLaneGroups][kGroupPixels<Sample>] = {};
#pragma unroll 1
  for (int y = 2 * pair; y < 2 * pair + 2; ++y) {
    LanePixels pixels =
        TileReader<Sample, kFrom>(job, x, min(y, image.in.height - 1), count).read();
    convert_pixels<Sample, kFrom, Mode::ycbcr>(pixels, image.modes.opaque);
#pragma unroll
    for (int i = 0; i < kLaneGroups * kGroupPixels<Sample>; ++i) {
      const int sample = i % kGroupPixels<Sample>;
      const u32 word = pixels.groups[i / kGroupPixels<Sample>].of[1 + sample % 2];
      sums[i / kGroupPixels<Sample>][sample] +=
          sample_in<Sample>(word, sample & ~1) + sample_in<Sample>(word, sample | 1) + 1;
    }
    if (y < image.in.height) {
      write(pixels, y);
    }
  }
  LanePixels chroma{};
#pragma unroll
  for (int i = 0; i < kLaneGroups; ++i) {
    chroma.groups[i].of[0] =
        word_of<Sample>([&](int sample) { return static_cast<Sample>(sums[i][sample] / 4); });
  }
  write(chroma, image.in.height + pair);
}

// One warp converts one tile.
template <class Sample, Mode kFrom, bool kToNv12>
__global__ void __launch_bounds__(kThreads)
    convert_tiles(gpu::DependentLaunch start,
                  const __grid_constant__ gpu::BatchParams<ConversionJob> batch,
                  gpu::Workspace workspace) {
  constexpr int kTilePixels = kTileBytes / sizeof(Sample);
  if (!batch.is_inlined()) {
    start.wait();
  }
  const auto found = batch.locate_repeated(workspace, blockIdx.x);
  ConversionJob job = found.item;
  const u32 tile = found.index * kBlockWarps + gpu::uniform_warp_index();
  start.wait();
  if (tile >= job.tiles) {
    return;
  }
  Conversion& image = job.conversion;
  image.in.data = gpu::assume_global(image.in.data + found.repeat * job.in.stack_bytes);
  image.out.data = gpu::assume_global(image.out.data + found.repeat * job.out.stack_bytes);
  const auto y = static_cast<int>(job.tiles == job.tiles_across ? 0 : tile / job.tiles_across);
  const auto x = static_cast<int>((tile - y * job.tiles_across) * kTilePixels);
  const int count = min(kTilePixels, image.in.width - x);
  if constexpr (kToNv12) {
    convert_to_nv12<Sample, kFrom>(job, x, y, count);
  } else {
    LanePixels pixels = TileReader<Sample, kFrom>(job, x, y, count).read();
    with_mode<Sample>(image.modes.to, [&](auto to) {
      constexpr int kChannels = channels_in(to.value);
      const size_t pixel_bytes = sizeof(Sample) * (job.out.channel_bytes != 0 ? 1 : kChannels);
      convert_pixels<Sample, kFrom, to.value>(pixels, image.modes.opaque);
      write_tile<Sample, kChannels>(pixels, image.out.row(y) + x * pixel_bytes,
                                    job.out.channel_bytes, count);
    });
  }
}

}  // namespace convert_kernel

void convert(const gpu::BatchParams<ConversionJob>& batch, const Variant& variant,
             gpu::Workspace workspace, Stream stream) {
  using namespace convert_kernel;
  with_sample_type(variant.dtype, [&]<class Sample>(Sample /*sample*/) {
    with_mode<Sample>(variant.from, [&](auto from) {
      gpu::launch_dependent(
          variant.to_nv12 ? convert_tiles<Sample, from.value, std::is_unsigned_v<Sample>>
                          : convert_tiles<Sample, from.value, false>,
          gpu::user_stream_grid(batch.blocks, kThreads), stream, batch, workspace);
    });
  });
}

}  // namespace pixrush::ops::color
