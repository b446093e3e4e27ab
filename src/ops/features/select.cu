// The greedy choice of corners, by one block for each frame. It takes the sorted candidates a
// thousand at a time. Those near a corner of an earlier lot find their pixel claimed. Among the
// rest, one is taken once all its stronger rivals are dropped, and dropped once one of them is
// taken, which gives just what going through them one by one would.
#include "gpu/device/warp_total.cuh"
#include "ops/features/search.hpp"

namespace pixrush::ops::features {
namespace select_kernel {

constexpr u32 kLot = 1024;
constexpr u32 kLists = 4 * kLot;
constexpr u32 kNobody = kLot;

enum class Fate : u8 { open, taken, dropped };

// The candidates of a lot are in lists, by a hash of their cell.
struct Lot {
  Pixel pixels[kLot];
  Pixel taken[kLot];
  u32 heads[kLists];
  u16 next[kLot];
  Fate fates[kLot];
};

__device__ __forceinline__ int bits_of(int value) { return 32 - __clz(value); }

// A cell is so large that a candidate's rivals lie in two by two.
class Cells {
 public:
  __device__ explicit Cells(const Spacing& spacing)
      : spacing_(spacing), shift_(bits_of(2 * spacing.reach)) {}

  [[nodiscard]] __device__ u32 list_of(Pixel pixel) const {
    return hash(pixel.x >> shift_, pixel.y >> shift_);
  }

  // Calls visit(index) for each stronger candidate that is too close to this thread's.
  template <class Visit>
  __device__ void for_each_rival(const Lot& lot, Pixel own, const Visit& visit) const {
    const int reach = spacing_.reach;
    const Pixel first{(own.x - reach) >> shift_, (own.y - reach) >> shift_};
    const Pixel last{(own.x + reach) >> shift_, (own.y + reach) >> shift_};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Pixel cell{first.x + i % 2, first.y + i / 2};
      u32 other = cell.x <= last.x && cell.y <= last.y ? lot.heads[hash(cell.x, cell.y)] : kNobody;
      for (; other != kNobody; other = lot.next[other]) {
        const Pixel pixel = lot.pixels[other];
        if (other < threadIdx.x && spacing_.is_close(pixel.x - own.x, pixel.y - own.y)) {
          visit(other);
        }
      }
    }
  }

 private:
  __device__ static u32 hash(u32 x, u32 y) { return (x + 157 * y) % kLists; }

  Spacing spacing_;
  int shift_;
};

// Most candidates have few rivals, which are then looked for only once.
class Rivals {
 public:
  __device__ Rivals(const Cells& cells, const Lot& lot, Pixel own, bool is_free)
      : cells_(&cells), lot_(&lot), own_(own) {
    if (is_free) {
      cells.for_each_rival(lot, own, [&](u32 other) {
        few_ = few_ * kLot + other;
        ++count_;
      });
    }
  }

  [[nodiscard]] __device__ bool any() const { return count_ > 0; }

  [[nodiscard]] __device__ Fate verdict() const {
    u32 seen = 0;
    const auto look = [&](u32 other) { seen |= bit_of(lot_->fates[other]); };
    if (count_ <= kFew) {
      u64 left = few_;
      for (u32 i = 0; i < count_; ++i, left /= kLot) {
        look(left % kLot);
      }
    } else {
      cells_->for_each_rival(*lot_, own_, look);
    }
    if ((seen & bit_of(Fate::taken)) != 0) {
      return Fate::dropped;
    }
    return (seen & bit_of(Fate::open)) != 0 ? Fate::open : Fate::taken;
  }

 private:
  static constexpr u32 kFew = 6;  // Of ten bits each.
  __device__ static u32 bit_of(Fate fate) { return 1U << static_cast<u32>(fate); }

  const Cells* cells_;
  const Lot* lot_;
  Pixel own_;
  u64 few_ = 0;
  u32 count_ = 0;
};

// Whether this thread's candidate is taken. It leaves the lists empty, as it finds them.
__device__ __forceinline__ bool settle(Lot& lot, const Cells& cells, Pixel own, bool is_free) {
  u32* head = &lot.heads[cells.list_of(own)];
  if (is_free) {
    lot.pixels[threadIdx.x] = own;
    lot.next[threadIdx.x] = static_cast<u16>(atomicExch(head, threadIdx.x));
  }
  __syncthreads();
  const Rivals rivals(cells, lot, own, is_free);
  Fate fate = rivals.any() ? Fate::open : Fate::taken;
  lot.fates[threadIdx.x] = fate;
  while (__syncthreads_or(fate == Fate::open) != 0) {
    fate = fate == Fate::open ? rivals.verdict() : fate;
    __syncthreads();
    lot.fates[threadIdx.x] = fate;
  }
  if (is_free && lot.next[threadIdx.x] == kNobody) {
    *head = kNobody;
  }
  return is_free && fate == Fate::taken;
}

// Claims the discs around corners. A team of threads takes one at a time, each thread some rows.
class Brush {
 public:
  __device__ Brush(const Claims& claims, const Spacing& spacing)
      : claims_(claims),
        spacing_(spacing),
        rows_reach_(min(spacing.reach, claims.height - 1)),
        team_(min(2U * rows_reach_ + 1, kLot)),
        teams_(kLot / team_),
        own_team_(threadIdx.x / team_),
        first_dy_(static_cast<int>(threadIdx.x % team_) - rows_reach_),
        first_reach_(spacing.reach_at(first_dy_)) {}

  __device__ void claim_around(const Pixel* corners, u32 count) const {
    for (int dy = first_dy_; dy <= rows_reach_ && own_team_ < teams_; dy += team_) {
      const int reach = dy == first_dy_ ? first_reach_ : spacing_.reach_at(dy);
      for (u32 i = own_team_; i < count; i += teams_) {
        const Pixel corner = corners[i];
        claims_.claim_row(corner.x - reach, corner.x + reach, corner.y + dy);
      }
    }
  }

 private:
  Claims claims_;
  Spacing spacing_;
  int rows_reach_;
  u32 team_;
  u32 teams_;
  u32 own_team_;
  int first_dy_;
  int first_reach_;
};

// Adds corners to the living points, and returns how many there then are.
__device__ __forceinline__ u32 choose(const Search& search, const Tally& tally,
                                      const CornerSettings& settings, gpu::Workspace workspace) {
  const u64* keys = search.list(merges_for(tally.candidates), workspace);
  const auto key_at = [&](u32 i) { return i < tally.candidates ? __ldg(keys + i) : 0; };
  const float least = __uint_as_float(tally.best_score) * settings.quality;
  const Claims claims = search.claims_in(workspace);
  const Cells cells(settings.spacing);
  const Brush brush(claims, settings.spacing);
  Lot& lot = gpu::shared<Lot>();
  for (u32 i = threadIdx.x; i < kLists; i += kLot) {
    lot.heads[i] = kNobody;
  }
  u32 found = tally.living;
  u64 next = key_at(threadIdx.x);
  for (u32 first = 0; found < settings.most && score_of(key_at(first)) > least; first += kLot) {
    const u64 key = next;
    next = key_at(first + kLot + threadIdx.x);
    const Pixel own = pixel_of(key, claims.width);
    const bool is_free =
        score_of(key) > least && (__ldcg(claims.word_of(own.x, own.y)) >> own.x % 32 & 1) == 0;
    if (__syncthreads_or(is_free) == 0) {
      continue;
    }
    const bool is_taken = settle(lot, cells, own, is_free);
    const gpu::Scanned<u32> taken = gpu::block_sum<kLot>(is_taken ? 1 : 0);
    if (is_taken && found + taken.before < settings.most) {
      search.points[found + taken.before] = {static_cast<float>(own.x), static_cast<float>(own.y)};
      lot.taken[taken.before] = own;
    }
    found = min(found + taken.total, settings.most);
    __syncthreads();
    brush.claim_around(lot.taken, found < settings.most ? taken.total : 0);
    __syncthreads();
  }
  return found;
}

__global__ void __launch_bounds__(kLot)
    select_greedily(const __grid_constant__ Searches each, CornerSettings settings,
                    gpu::Workspace workspace) {
  const Search search = each.share(workspace, blockIdx.x).item;
  const Tally tally = *workspace[search.tally];
  const u32 found =
      tally.candidates > 0 ? choose(search, tally, settings, workspace) : tally.living;
  for (u32 i = found + threadIdx.x; i < settings.most; i += kLot) {
    search.points[i] = no_point();
  }
  if (threadIdx.x == 0) {
    *search.count = static_cast<int>(found);
  }
}

}  // namespace select_kernel

void select_corners(const SearchLaunch& all, gpu::Workspace workspace, Stream stream) {
  using namespace select_kernel;
  gpu::launch(select_greedily, gpu::callers_grid(all.each.blocks, kLot), stream, all.each,
              all.settings, workspace);
}

}  // namespace pixrush::ops::features
