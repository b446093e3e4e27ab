// The Lucas-Kanade kernels. A point is tracked by a warp or by one thread, with its window's
// gradients in registers or in the workspace.
#include "ops/features/strips.cuh"

namespace pixrush::ops::features {
namespace flow_kernel {

using Int64 = std::int64_t;

// A product is under 2^25, so an int holds the sum of 64.
template <class Sum>
__device__ __forceinline__ Sum plus_products(Sum sum, const Triple& a, const Triple& b) {
  return sum + (a.of[0] * b.of[0] + a.of[1] * b.of[1] + a.of[2] * b.of[2]);
}

// Returns the exact sum over the group's threads, rounded once.
template <ThreadGroup kGroup, class Sum>
__device__ __forceinline__ float group_sum(Sum partial) {
  if constexpr (kGroup == ThreadGroup::thread) {
    return static_cast<float>(partial);
  } else {
    const int high = gpu::warp_reduce_sum(static_cast<int>(partial >> 16));
    const int low = gpu::warp_reduce_sum(static_cast<int>(partial & 0xFFFF));
    return __fmaf_rn(static_cast<float>(high), 0x1p16F, static_cast<float>(low));
  }
}

// One thread's partial sums over the template, which is the window in the first frame.
template <class Sum>
struct TemplateSums {
  Sum xx = 0;
  Sum xy = 0;
  Sum yy = 0;
  // The sums of the samples times each gradient. With these, the mismatch vector can be computed
  // without the template's samples.
  Sum sx = 0;
  Sum sy = 0;

  __device__ void add(const GradientRow& row) {
    xx = plus_products(xx, row.x, row.x);
    xy = plus_products(xy, row.x, row.y);
    yy = plus_products(yy, row.y, row.y);
    sx = plus_products(sx, row.samples, row.x);
    sy = plus_products(sy, row.samples, row.y);
  }
  template <ThreadGroup kGroup>
  [[nodiscard]] __device__ GradientMatrix gradient_matrix() const {
    return {group_sum<kGroup>(xx), group_sum<kGroup>(xy), group_sum<kGroup>(yy)};
  }
};

// The strips of a window that belong to one thread.
template <ThreadGroup kGroup>
class WindowStrips {
 public:
  __device__ explicit WindowStrips(int window) : window_(window), strips_(window, kGroup) {}

  template <class Visit>
  __device__ void for_each_strip(const Visit& visit) const {
    for (int round = 0; round < strips_.rounds; ++round) {
      const int index = kGroup == ThreadGroup::thread
                            ? round
                            : round * gpu::kWarpSize + static_cast<int>(threadIdx.x);
      const int row = kGroup == ThreadGroup::thread ? 0 : index / strips_.strips_x;
      const int y = row * strips_.rows;
      if (y < window_) {
        visit(Strip{(index - row * strips_.strips_x) * kStripWidth, y,
                    min(strips_.rows, window_ - y)});
      }
    }
  }

  [[nodiscard]] __device__ int sum_abs_diff(const Level& before, const WindowPosition& from,
                                            const Level& after, const WindowPosition& to) const {
    u32 sum = 0;
    for_each_strip([&](const Strip& strip) {
      SampleRows first(before, from, strip);
      SampleRows second(after, to, strip);
      for (int row = 0; row < strip.rows; ++row) {
        const Triple a = first.next();
        const Triple b = second.next();
#pragma unroll
        for (int i = 0; i < kStripWidth; ++i) {
          sum = strip.x + i < window_ ? __sad(a.of[i], b.of[i], sum) : sum;
        }
      }
    });
    return kGroup == ThreadGroup::thread ? static_cast<int>(sum)
                                         : gpu::warp_reduce_sum(static_cast<int>(sum));
  }

 protected:
  int window_;
  Strips strips_;
};

// A window of which each lane of a warp holds one strip of `kRows` rows in registers.
template <int kRows>
class RegisterWindow : public WindowStrips<ThreadGroup::warp> {
 public:
  __device__ explicit RegisterWindow(int window) : WindowStrips(window) {
    const int lane = static_cast<int>(threadIdx.x);
    const int y = lane / strips_.strips_x * kRows;
    // A strip that would pass the window's bottom is moved up, and its first rows are ignored.
    strip_ = {lane % strips_.strips_x * kStripWidth, min(y, window - kRows), kRows};
    first_row_ = y - strip_.y;
  }

  __device__ GradientMatrix set_template(const Level& level, const WindowPosition& position) {
    GradientRows rows(level, position, strip_, window_);
    sums_ = {};
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const GradientRow row = rows.next(i >= first_row_);
      sums_.add(row);
      x_[i] = row.x;
      y_[i] = row.y;
    }
    loaded_ = {kNotLoaded, kNotLoaded};
    return sums_.gradient_matrix<ThreadGroup::warp>();
  }

  __device__ Point mismatch(const Level& level, const WindowPosition& position) {
    // Steps usually stay within a pixel, and then change only the bilinear weights.
    if (position.x != loaded_.x || position.y != loaded_.y) {
      loaded_ = {position.x, position.y};
      WordRows words(level, position.x + strip_.x, position.y + strip_.y);
#pragma unroll
      for (u32& word : pixels_) {
        word = words.next();
      }
    }
    const Bilinear bilinear(position);
    int x = 0;
    int y = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const Triple samples = bilinear(pixels_[i], pixels_[i + 1]);
      x = plus_products(x, samples, x_[i]);
      y = plus_products(y, samples, y_[i]);
    }
    return {group_sum<ThreadGroup::warp>(x - sums_.sx), group_sum<ThreadGroup::warp>(y - sums_.sy)};
  }

 private:
  static_assert(kRows * kStripWidth <= 64);
  static constexpr int kNotLoaded = -2 * kMaxWindow;

  Strip strip_;
  int first_row_;
  Triple x_[kRows];
  Triple y_[kRows];
  TemplateSums<int> sums_;
  int2 loaded_;
  u32 pixels_[kRows + 1];
};

// A window of any size. A pixel's two gradients are stored as one word in the workspace, and the
// words of the lanes are interleaved.
template <ThreadGroup kGroup>
class MemoryWindow : public WindowStrips<kGroup> {
 public:
  // NOLINTNEXTLINE(readability-non-const-parameter): the check misses dependent types.
  __device__ MemoryWindow(int window, u32* words)
      : WindowStrips<kGroup>(window),
        words_(words + blockIdx.x * this->strips_.words_per_block() + threadIdx.x) {}

  __device__ GradientMatrix set_template(const Level& level, const WindowPosition& position) {
    sums_ = {};
    u32* word = words_;
    this->for_each_strip([&](const Strip& strip) {
      GradientRows rows(level, position, strip, this->window_);
      for (int y = 0; y < strip.rows; ++y) {
        const GradientRow row = rows.next(true);
        sums_.add(row);
#pragma unroll
        for (int i = 0; i < kStripWidth; ++i, word += gpu::kWarpSize) {
          *word = gpu::half_words(row.x.of[i], row.y.of[i]);
        }
      }
    });
    return sums_.gradient_matrix<kGroup>();
  }

  [[nodiscard]] __device__ Point mismatch(const Level& level,
                                          const WindowPosition& position) const {
    Int64 x = -sums_.sx;
    Int64 y = -sums_.sy;
    const u32* word = words_;
    this->for_each_strip([&](const Strip& strip) {
      SampleRows rows(level, position, strip);
#pragma unroll 4
      for (int row = 0; row < strip.rows; ++row) {
        Triple gradient_x;
        Triple gradient_y;
#pragma unroll
        for (int i = 0; i < kStripWidth; ++i, word += gpu::kWarpSize) {
          gradient_x.of[i] = static_cast<i16>(*word);
          gradient_y.of[i] = static_cast<int>(*word) >> 16;
        }
        const Triple samples = rows.next();
        x = plus_products(x, samples, gradient_x);
        y = plus_products(y, samples, gradient_y);
      }
    });
    return {group_sum<kGroup>(x), group_sum<kGroup>(y)};
  }

 private:
  u32* words_;
  TemplateSums<Int64> sums_;
};

// Returns the largest number of resident blocks that leaves enough registers for strips of `rows`
// rows.
constexpr int resident_blocks(int rows) {
  if (rows > 6) {
    return 12;
  }
  return rows > 3 ? 20 : 28;
}

// A block is one warp, so that a point that takes many iterations delays no other point.
template <int kRows>
__global__ void __launch_bounds__(gpu::kWarpSize,
                                  gpu::clamp_blocks_per_sm(gpu::kWarpSize, resident_blocks(kRows)))
    track_in_registers(const __grid_constant__ FlowLaunch params, gpu::Workspace workspace) {
  const auto [job, index] = params.jobs.locate(workspace, blockIdx.x);
  RegisterWindow<kRows> window(params.settings.window);
  const PointResult result = job.track(window, index, params.settings, workspace);
  if (threadIdx.x == 0) {
    job.store(index, result, workspace);
  }
}

template <ThreadGroup kGroup>
__global__ void __launch_bounds__(gpu::kWarpSize)
    track_in_memory(const __grid_constant__ FlowLaunch params, gpu::Workspace workspace) {
  MemoryWindow<kGroup> window(params.settings.window, workspace[params.gradients]);
  for (u32 work_item = blockIdx.x; work_item < params.jobs.blocks; work_item += gridDim.x) {
    const auto [job, block] = params.jobs.locate(workspace, work_item);
    const u32 index = kGroup == ThreadGroup::warp ? block : block * gpu::kWarpSize + threadIdx.x;
    if (index < job.count) {
      const PointResult result = job.track(window, index, params.settings, workspace);
      if (kGroup == ThreadGroup::thread || threadIdx.x == 0) {
        job.store(index, result, workspace);
      }
    }
  }
}

}  // namespace flow_kernel

void track_points(const FlowLaunch& params, gpu::Workspace workspace, Stream stream) {
  using namespace flow_kernel;
  const auto run = [&](auto kernel, u32 blocks) {
    gpu::launch(kernel, gpu::user_stream_grid(blocks, gpu::kWarpSize), stream, params, workspace);
  };
  const int rows = Strips(params.settings.window, params.group).rows;
  if (params.group == ThreadGroup::thread) {
    run(track_in_memory<ThreadGroup::thread>, params.persistent_blocks);
  } else if (params.persistent_blocks > 0) {
    run(track_in_memory<ThreadGroup::warp>, params.persistent_blocks);
  } else if (rows == 1) {  // Windows of up to 9 pixels.
    run(track_in_registers<1>, params.jobs.blocks);
  } else if (rows <= 3) {  // Windows of up to 15 pixels.
    run(track_in_registers<3>, params.jobs.blocks);
  } else if (rows <= 6) {  // Windows of up to 24 pixels.
    run(track_in_registers<6>, params.jobs.blocks);
  } else {  // Windows of up to 32 pixels.
    run(track_in_registers<Strips::kMaxRowsInRegisters>, params.jobs.blocks);
  }
}

}  // namespace pixrush::ops::features
