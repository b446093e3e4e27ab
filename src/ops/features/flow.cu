// Two ways to follow a point, a warp or one thread, and two places for its window's gradients.
#include "ops/features/strips.cuh"

namespace pixrush::ops::features {
namespace flow_kernel {

using Wide = std::int64_t;

// A product is under 2^25, so an int holds 64 of them.
template <class Sum>
__device__ __forceinline__ Sum plus_products(Sum sum, const Triple& a, const Triple& b) {
  return sum + (a.of[0] * b.of[0] + a.of[1] * b.of[1] + a.of[2] * b.of[2]);
}

// The team's exact sum, rounded once.
template <Team kTeam, class Sum>
__device__ __forceinline__ float total(Sum own) {
  if constexpr (kTeam == Team::thread) {
    return static_cast<float>(own);
  } else {
    const int high = gpu::warp_total(static_cast<int>(own >> 16));
    const int low = gpu::warp_total(static_cast<int>(own & 0xFFFF));
    return __fmaf_rn(static_cast<float>(high), 0x1p16F, static_cast<float>(low));
  }
}

// One thread's share of the sums over the first window.
template <class Sum>
struct Sums {
  Sum xx = 0;
  Sum xy = 0;
  Sum yy = 0;
  // The samples times each gradient. With these a mismatch needs no samples of the first window.
  Sum sx = 0;
  Sum sy = 0;

  __device__ void add(const GradientRow& row) {
    xx = plus_products(xx, row.x, row.x);
    xy = plus_products(xy, row.x, row.y);
    yy = plus_products(yy, row.y, row.y);
    sx = plus_products(sx, row.samples, row.x);
    sy = plus_products(sy, row.samples, row.y);
  }
  template <Team kTeam>
  [[nodiscard]] __device__ Moments moments() const {
    return {total<kTeam>(xx), total<kTeam>(xy), total<kTeam>(yy)};
  }
};

// Which strips of a window are one thread's.
template <Team kTeam>
class Cut {
 public:
  __device__ explicit Cut(int window) : window_(window), strips_(window, kTeam) {}

  template <class Visit>
  __device__ void for_each_strip(const Visit& visit) const {
    for (int round = 0; round < strips_.rounds; ++round) {
      const int index =
          kTeam == Team::thread ? round : round * gpu::kWarpSize + static_cast<int>(threadIdx.x);
      const int row = kTeam == Team::thread ? 0 : index / strips_.across;
      const int y = row * strips_.rows;
      if (y < window_) {
        visit(
            Strip{(index - row * strips_.across) * kStripWidth, y, min(strips_.rows, window_ - y)});
      }
    }
  }

  [[nodiscard]] __device__ int distance(const Level& before, const Spot& from, const Level& after,
                                        const Spot& to) const {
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
    return kTeam == Team::thread ? static_cast<int>(sum) : gpu::warp_total(static_cast<int>(sum));
  }

 protected:
  int window_;
  Strips strips_;
};

// Each lane of a warp has one strip of `kRows` in registers.
template <int kRows>
class HeldWindow : public Cut<Team::warp> {
 public:
  __device__ explicit HeldWindow(int window) : Cut(window) {
    const int lane = static_cast<int>(threadIdx.x);
    const int y = lane / strips_.across * kRows;
    // One that would pass the window's end is moved up, and its first rows do not count.
    strip_ = {lane % strips_.across * kStripWidth, min(y, window - kRows), kRows};
    first_row_ = y - strip_.y;
  }

  __device__ Moments take(const Level& level, const Spot& spot) {
    GradientRows rows(level, spot, strip_, window_);
    sums_ = {};
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const GradientRow row = rows.next(i >= first_row_);
      sums_.add(row);
      x_[i] = row.x;
      y_[i] = row.y;
    }
    loaded_ = {kNowhere, kNowhere};
    return sums_.moments<Team::warp>();
  }

  __device__ Point mismatch(const Level& level, const Spot& spot) {
    // Most steps stay within a pixel, and change only the weights.
    if (spot.x != loaded_.x || spot.y != loaded_.y) {
      loaded_ = {spot.x, spot.y};
      WordRows words(level, spot.x + strip_.x, spot.y + strip_.y);
#pragma unroll
      for (u32& word : pixels_) {
        word = words.take();
      }
    }
    const Bilinear bilinear(spot);
    int x = 0;
    int y = 0;
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const Triple samples = bilinear(pixels_[i], pixels_[i + 1]);
      x = plus_products(x, samples, x_[i]);
      y = plus_products(y, samples, y_[i]);
    }
    return {total<Team::warp>(x - sums_.sx), total<Team::warp>(y - sums_.sy)};
  }

 private:
  static_assert(kRows * kStripWidth <= 64);
  static constexpr int kNowhere = -2 * kLargestWindow;

  Strip strip_;
  int first_row_;
  Triple x_[kRows];
  Triple y_[kRows];
  Sums<int> sums_;
  int2 loaded_;
  u32 pixels_[kRows + 1];
};

// For any window. A pixel's two gradients are a word in memory, and the lanes' words interleave.
template <Team kTeam>
class StoredWindow : public Cut<kTeam> {
 public:
  // NOLINTNEXTLINE(readability-non-const-parameter): the check misses dependent types.
  __device__ StoredWindow(int window, u32* words)
      : Cut<kTeam>(window),
        words_(words + blockIdx.x * this->strips_.words_of_block() + threadIdx.x) {}

  __device__ Moments take(const Level& level, const Spot& spot) {
    sums_ = {};
    u32* word = words_;
    this->for_each_strip([&](const Strip& strip) {
      GradientRows rows(level, spot, strip, this->window_);
      for (int y = 0; y < strip.rows; ++y) {
        const GradientRow row = rows.next(true);
        sums_.add(row);
#pragma unroll
        for (int i = 0; i < kStripWidth; ++i, word += gpu::kWarpSize) {
          *word = gpu::half_words(row.x.of[i], row.y.of[i]);
        }
      }
    });
    return sums_.moments<kTeam>();
  }

  [[nodiscard]] __device__ Point mismatch(const Level& level, const Spot& spot) const {
    Wide x = -sums_.sx;
    Wide y = -sums_.sy;
    const u32* word = words_;
    this->for_each_strip([&](const Strip& strip) {
      SampleRows rows(level, spot, strip);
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
    return {total<kTeam>(x), total<kTeam>(y)};
  }

 private:
  u32* words_;
  Sums<Wide> sums_;
};

// As many as leave each enough registers for a window of so many rows.
constexpr int resident_blocks(int rows) {
  if (rows > 6) {
    return 12;
  }
  return rows > 3 ? 20 : 28;
}

// A block is one warp, so that a point that takes many steps holds up no other.
template <int kRows>
__global__ void __launch_bounds__(gpu::kWarpSize,
                                  gpu::fitting_blocks(gpu::kWarpSize, resident_blocks(kRows)))
    follow_in_registers(const __grid_constant__ FlowLaunch all, gpu::Workspace workspace) {
  const auto [job, index] = all.jobs.share(workspace, blockIdx.x);
  HeldWindow<kRows> window(all.settings.window);
  const Followed result = job.follow_point(window, index, all.settings, workspace);
  if (threadIdx.x == 0) {
    job.store(index, result, workspace);
  }
}

template <Team kTeam>
__global__ void __launch_bounds__(gpu::kWarpSize)
    follow_in_memory(const __grid_constant__ FlowLaunch all, gpu::Workspace workspace) {
  StoredWindow<kTeam> window(all.settings.window, workspace[all.gradients]);
  for (u32 turn = blockIdx.x; turn < all.jobs.blocks; turn += gridDim.x) {
    const auto [job, block] = all.jobs.share(workspace, turn);
    const u32 index = kTeam == Team::warp ? block : block * gpu::kWarpSize + threadIdx.x;
    if (index < job.count) {
      const Followed result = job.follow_point(window, index, all.settings, workspace);
      if (kTeam == Team::thread || threadIdx.x == 0) {
        job.store(index, result, workspace);
      }
    }
  }
}

}  // namespace flow_kernel

void follow_points(const FlowLaunch& all, gpu::Workspace workspace, Stream stream) {
  using namespace flow_kernel;
  const auto run = [&](auto kernel, u32 blocks) {
    gpu::launch(kernel, gpu::callers_grid(blocks, gpu::kWarpSize), stream, all, workspace);
  };
  const int rows = Strips(all.settings.window, all.team).rows;
  if (all.team == Team::thread) {
    run(follow_in_memory<Team::thread>, all.storing_blocks);
  } else if (all.storing_blocks > 0) {
    run(follow_in_memory<Team::warp>, all.storing_blocks);
  } else if (rows == 1) {  // Windows up to 9,
    run(follow_in_registers<1>, all.jobs.blocks);
  } else if (rows <= 3) {  // 15,
    run(follow_in_registers<3>, all.jobs.blocks);
  } else if (rows <= 6) {  // 24,
    run(follow_in_registers<6>, all.jobs.blocks);
  } else {  // and 32.
    run(follow_in_registers<Strips::kMaxRowsInRegisters>, all.jobs.blocks);
  }
}

}  // namespace pixrush::ops::features
