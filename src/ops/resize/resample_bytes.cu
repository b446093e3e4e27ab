// One pass on 8-bit samples, for what the fused kernel leaves: the vertical pass when it comes
// first, and large reductions. A warp multiplies the weights of 16 outputs with 32 samples of each
// of its lines at a time. Lane 4 g + t supplies samples 8 t to 8 t + 7 of line g in each product.
#include "gpu/device/block.cuh"
#include "gpu/device/tensor_cores.cuh"
#include "ops/resize/bytes.cuh"

namespace pixrush::ops::resize {
namespace resample_bytes_kernel {

constexpr int kLaneSamples = 2 * kQuadSamples;
constexpr int kStepSamples = 4 * kLaneSamples;

// Loads a lane's words of several rows. Only near the image's end must it go byte by byte.
template <int kChannels, int kWords, int kRows, class RowAt>
__device__ __forceinline__ void load_rows(Words<kWords> (&rows)[kRows], const BytePass& pass,
                                          const Rows& in, size_t first_byte, const RowAt& row_at) {
  const u8* const end = in.row(in.height - 1) + static_cast<size_t>(in.width) * kChannels;
  const auto at = [&](int i) { return in.row(min(row_at(i), in.height - 1)) + first_byte; };
  if (end - at(kRows - 1) >= 4 * kWords + 3) {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      rows[i] = load_words<kWords>(at(i));
    }
  } else {
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      rows[i] = load_words_before<kWords>(at(i), end);
    }
  }
#pragma unroll
  for (Words<kWords>& row : rows) {
    premultiply_if<kChannels>(pass.premultiplies, row);
  }
}

// Computes kProducts products for the outputs from `first_output` on. gather(sample, fragments)
// gives the lane's samples from that one on. The results are sums that are ready to be rounded.
template <int kProducts, class Gather>
__device__ __forceinline__ void resample(const BytePass& pass, int first_output,
                                         gpu::Workspace workspace, u32 (&results)[kProducts][4],
                                         const Gather& gather) {
  const int lane = threadIdx.x % gpu::kWarpSize;
  const PairWeights weights(workspace[pass.weights], pass.quads, pass.window,
                            first_output / 2 + lane / 4, false);
  const u32 end = pass.window.end_of(first_output, first_output + kTileOutputs, false);
  u32 sums[kDigits][kProducts][4] = {};
  for (u32 first = pass.window.first(first_output) & -kQuadSamples; first < end;
       first += kStepSamples) {
    const auto sample = static_cast<int>(first + lane % 4 * kLaneSamples);
    gpu::FragmentA digits[kDigits];
#pragma unroll
    for (int digit = 0; digit < kDigits; ++digit) {
      const uint2 low = weights.at(sample / kQuadSamples, digit);
      const uint2 high = weights.at(sample / kQuadSamples + 1, digit);
      digits[digit] = {{low.x, low.y, high.x, high.y}};
    }
    gpu::FragmentB samples[kProducts];
    gather(sample, samples);
#pragma unroll
    for (int i = 0; i < kDigits * kProducts; ++i) {
      gpu::multiply_accumulate_bytes<true>(sums[i / kProducts][i % kProducts],
                                           digits[i / kProducts], samples[i % kProducts]);
    }
  }
#pragma unroll
  for (int i = 0; i < 4 * kProducts; ++i) {
    u32& result = results[i / 4][i % 4] = 0;
#pragma unroll
    for (int digit = kDigits - 1; digit >= 0; --digit) {
      result = DigitSums<true>::before_digit(digit, result) + sums[digit][i / 4][i % 4];
    }
  }
}

// A line is one channel of a row. The lane gets pixels 2 g and 2 g + 1 of rows 2 t and 2 t + 1 in
// each group of eight rows.
template <int kChannels>
__device__ __forceinline__ void horizontal_tile(const BytePass& pass, const Rows& in,
                                                const Rows& out, int left, int top,
                                                gpu::Workspace workspace) {
  constexpr int kGroups = kHorizontalRows / 8;
  const int g = threadIdx.x % gpu::kWarpSize / 4;
  u32 results[kGroups * kChannels][4];
  resample(pass, left, workspace, results, [&](int sample, gpu::FragmentB* fragments) {
    Words<2 * kChannels> rows[kGroups];
    load_rows<kChannels>(rows, pass, in, static_cast<size_t>(sample) * kChannels,
                         [&](int group) { return top + 8 * group + g; });
#pragma unroll
    for (int i = 0; i < 2 * kGroups; ++i) {
      Words<kChannels> quad;
      memcpy(&quad, rows[i / 2].of + i % 2 * kChannels, sizeof quad);
      const Words<kChannels> planes = deinterleave(quad);
#pragma unroll
      for (int c = 0; c < kChannels; ++c) {
        fragments[i / 2 * kChannels + c].words[i % 2] = planes.of[c];
      }
    }
  });
#pragma unroll
  for (int row = 0; row < 2 * kGroups; ++row) {
    const int y = top + row / 2 * 8 + static_cast<int>(threadIdx.x % 4) * 2 + row % 2;
    const auto sum = [&](int i) {
      return results[row / 2 * kChannels + i % kChannels][i / kChannels * 2 + row % 2];
    };
#pragma unroll
    for (int i = 0; i < kChannels; ++i) {
      if (y < out.height) {
        out.row<u16>(y)[static_cast<size_t>(left / 2 + g) * kChannels + i] =
            static_cast<u16>(DigitSums<true>::pair(sum(2 * i), sum(2 * i + 1)));
      }
    }
  }
}

// A line is a column of bytes. Product i has byte 8 g + i as its line g, so the lane gets bytes 16
// t to 16 t + 15 of rows 2 g and 2 g + 1.
template <int kChannels>
__device__ __forceinline__ void vertical_tile(const BytePass& pass, const Rows& in, const Rows& out,
                                              size_t first_byte, int top,
                                              gpu::Workspace workspace) {
  constexpr int kLaneBytes = kVerticalBytes / 8;
  const int g = threadIdx.x % gpu::kWarpSize / 4;
  u32 results[kLaneBytes][4];
  resample(pass, top, workspace, results, [&](int sample, gpu::FragmentB* fragments) {
    Words<kLaneBytes / 4> rows[kLaneSamples];
    load_rows<kChannels>(rows, pass, in, first_byte + g * kLaneBytes,
                         [&](int i) { return sample + i; });
#pragma unroll
    for (int i = 0; i < kLaneBytes / 2; ++i) {
      const auto word = [&](int row) { return rows[i % 2 * kQuadSamples + row].of[i / 2]; };
      const Words<4> columns = deinterleave(Words<4>{{word(0), word(1), word(2), word(3)}});
#pragma unroll
      for (int column = 0; column < 4; ++column) {
        fragments[i / 2 * 4 + column].words[i % 2] = columns.of[column];
      }
    }
  });
#pragma unroll
  for (int row = 0; row < 2; ++row) {
    const auto word = [&](int i) {
      const auto sum = [&](int byte) { return results[i % 2 * 4 + byte][2 * row + i / 2]; };
      return DigitSums<true>::word(sum(0), sum(1), DigitSums<true>::pair(sum(2), sum(3)));
    };
    if (const int y = top + 2 * g + row; y < out.height) {
      reinterpret_cast<uint4*>(out.row(y) + first_byte)[threadIdx.x % 4] = {word(0), word(1),
                                                                            word(2), word(3)};
    }
  }
}

// One warp computes one tile.
template <bool kIsHorizontal, int kChannels>
__global__ void __launch_bounds__(kThreads)
    resample_tiles(const __grid_constant__ gpu::BatchParams<BytePass> batch,
                   gpu::Workspace workspace) {
  const auto [pass, block, repeat] = batch.locate_repeated(workspace, blockIdx.x);
  const u32 tile = block * (kThreads / gpu::kWarpSize) + gpu::uniform_warp_index();
  if (tile >= pass.tiles) {
    return;
  }
  const Rows in = pass.in.resolve(workspace, repeat);
  const Rows out = pass.out.resolve(workspace, repeat);
  const auto column = static_cast<int>(tile % pass.tiles_across);
  const auto row = static_cast<int>(tile / pass.tiles_across);
  if constexpr (kIsHorizontal) {
    horizontal_tile<kChannels>(pass, in, out, column * kTileOutputs, row * kHorizontalRows,
                               workspace);
  } else {
    vertical_tile<kChannels>(pass, in, out, static_cast<size_t>(column) * kVerticalBytes,
                             row * kTileOutputs, workspace);
  }
}

template <int kChannels>
auto kernel_for(bool is_horizontal) {
  return is_horizontal ? resample_tiles<true, kChannels> : resample_tiles<false, kChannels>;
}

}  // namespace resample_bytes_kernel

void resample_bytes(const gpu::BatchParams<BytePass>& batch, bool is_horizontal, int channels,
                    gpu::Workspace workspace, Stream stream) {
  using namespace resample_bytes_kernel;
  const auto kernel =
      with_channels(channels, [&](auto count) { return kernel_for<count.value>(is_horizontal); });
  gpu::launch(kernel, gpu::user_stream_grid(batch.blocks, kThreads), stream, batch, workspace);
}

}  // namespace pixrush::ops::resize
