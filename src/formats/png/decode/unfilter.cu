// Undoes the filters as a wavefront: each row is one pixel behind the row above, so a lane gets its
// neighbours from itself and from the previous lane. Bands of rows follow each other in the same
// way.
#include "formats/png/decode/row_stream.cuh"
#include "formats/png/filters.cuh"
#include "gpu/device/block.cuh"

namespace pixrush::png {
namespace unfilter_kernel {

constexpr u32 kThreads = 64;

struct StoreBuffers {
  StoreBuffer of[kThreads];
};

// Predicts for any filter without a branch, as either Paeth's choice or a weighted mean.
class Predictor {
 public:
  __device__ __forceinline__ explicit Predictor(Filter filter)
      : left_weight_(weight(filter == Filter::sub, filter)),
        above_weight_(weight(filter == Filter::up || filter == Filter::paeth, filter)),
        is_paeth_(filter == Filter::paeth ? ~0U : 0) {}

  // Takes and returns pairs of bytes. The result's bits outside kPairMask are arbitrary.
  __device__ __forceinline__ u32 operator()(u32 left, u32 above, u32 upper_left) const {
    const u32 mean = (left * left_weight_ + above * above_weight_) / 2;
    const PaethChoice choice = paeth_choice(left, above, upper_left);
    return choose(choice.left & is_paeth_, left,
                  choose(choice.above_over_upper_left | ~is_paeth_, mean, upper_left));
  }

 private:
  static __device__ __forceinline__ u32 weight(bool is_whole, Filter filter) {
    return (is_whole ? 2 : 0) + (filter == Filter::average ? 1 : 0);
  }

  u32 left_weight_;
  u32 above_weight_;
  u32 is_paeth_;
};

// Unfilters one lane's row, a fragment at a time.
template <u32 kPixelBytes>
class RowUnfilter {
 public:
  __device__ __forceinline__ Fragment unfilter(const Fragment& filtered, const Predictor& predict) {
    u32 pairs[kPixels * kPairs];
#pragma unroll
    for (u32 i = 0; i < kPixels * kPairs; ++i) {
      const u32 pair = i % kPairs;
      const u32 above = gpu::shuffle(left_[pair], threadIdx.x - 1);
      const u32 difference =
          pair_at(filtered, i / kPairs * kPixelBytes + 2 * pair, 2 * pair + 1 < kPixelBytes);
      left_[pair] = (difference + predict(left_[pair], above, upper_left_[pair])) & kPairMask;
      upper_left_[pair] = above;
      pairs[i] = left_[pair];
    }
    Fragment fragment{};
#pragma unroll
    for (u32 i = 0; i < kFragmentWords; ++i) {
      fragment.words[i] = word_at(pairs, 4 * i);
    }
    return fragment;
  }

 private:
  static constexpr u32 kPixels = kFragmentBytes / kPixelBytes;
  static constexpr u32 kPairs = divide_up(kPixelBytes, 2);

  static __device__ __forceinline__ u32 pair_at(const Fragment& fragment, u32 byte,
                                                bool has_second) {
    const u32* words = fragment.words + byte / 4;
    if (has_second && byte % 4 == 3) {
      return __byte_perm(words[0], words[1], 0x0403) & kPairMask;
    }
    return __byte_perm(words[0], 0, 0x4040 | byte % 4 | (has_second ? byte % 4 + 1 : 4) << 8);
  }

  static __device__ __forceinline__ u32 word_at(const u32* pairs, u32 first) {
    const auto pair_of = [&](u32 byte) {
      return pairs[byte / kPixelBytes * kPairs + byte % kPixelBytes / 2];
    };
    if (kPixelBytes % 2 == 0) {
      return __byte_perm(pair_of(first), pair_of(first + 2), 0x6420);
    }
    const auto two_from = [&](u32 byte) {
      const auto selector = [](u32 of) { return of % kPixelBytes % 2 * 2; };
      return __byte_perm(pair_of(byte), pair_of(byte + 1),
                         selector(byte) | (4 + selector(byte + 1)) << 4);
    };
    return __byte_perm(two_from(first), two_from(first + 2), 0x5410);
  }

  u32 left_[kPairs] = {};
  u32 upper_left_[kPairs] = {};
};

// Reads the last row of the band above, which the first lane passes on as a row without a filter.
// Each word has a flag that says it is written, so the two warps need no fence.
class BoundaryReader {
 public:
  __device__ __forceinline__ BoundaryReader(const Boundary* boundaries, u32 count)
      : next_(boundaries), remaining_(count) {
    load();
  }

  __device__ __forceinline__ void read_into(Fragment& fragment) {
    if (remaining_ == 0) {
      return;
    }
    while (__ballot_sync(gpu::kAllLanes, word_ >> 32 == 0) != 0) {
      __nanosleep(200);
      load();
    }
#pragma unroll
    for (u32 i = 0; i < kFragmentWords; ++i) {
      const u32 word = gpu::shuffle(static_cast<u32>(word_), i);
      fragment.words[i] = threadIdx.x % gpu::kWarpSize == 0 ? word : fragment.words[i];
    }
    ++next_;
    --remaining_;
    load();
  }

 private:
  __device__ __forceinline__ void load() {
    if (remaining_ != 0) {
      const volatile u64* words = next_->words;
      word_ = words[min(threadIdx.x % gpu::kWarpSize, kFragmentWords - 1)];
    }
  }

  const Boundary* next_;
  u32 remaining_;
  u64 word_ = 0;
};

__device__ __forceinline__ void publish(const Fragment& fragment, Boundary& boundary) {
  volatile u64* words = boundary.words;
#pragma unroll
  for (u32 i = 0; i < kFragmentWords; ++i) {
    words[i] = u64{1} << 32 | fragment.words[i];
  }
}

template <u32 kPixelBytes>
__device__ __forceinline__ void unfilter_band(const Job& job, const Pass& pass, u32 band) {
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  const u32 row = band * kBandRows + lane - 1;
  const bool has_row = lane != 0 && row < pass.rows;
  const size_t y = has_row ? row : 0;
  const u8* filtered = job[pass.filtered] + y * (pass.row_bytes + 1);
  const Filter filter = has_row ? static_cast<Filter>(*filtered) : Filter::none;
  if (filter > Filter::paeth) {
    atomicOr(&job[job.reports][pass.frame].flags, Report::kInvalidFilter);
  }
  const bool has_filters = __ballot_sync(gpu::kAllLanes, filter != Filter::none) != 0;
  const bool needs_boundary =
      band != 0 && __ballot_sync(gpu::kAllLanes, lane == 1 && filter > Filter::sub) != 0;

  // All bands count their fragments from the first row's start, so boundaries need no shifting.
  const auto first_fragment = [](u32 of_band) {
    return of_band * kBandRows * kPixelBytes / kFragmentBytes;
  };
  const int first =
      static_cast<int>(first_fragment(band) * kFragmentBytes - (row + 1) * kPixelBytes);
  const int row_bytes = has_row ? static_cast<int>(pass.row_bytes) : -kVectorBytes;
  RowSource source(filtered + 1, row_bytes, first);
  RowSink sink((pass.output != nullptr ? pass.output : job[pass.samples]) + y * pass.pitch_bytes,
               row_bytes, first, gpu::shared<StoreBuffers>().of + (threadIdx.x - lane));
  const u32 fragments = pass.fragments;
  Boundary* below = job[pass.boundaries] + size_t{band} * fragments;
  const u32 skipped =
      needs_boundary ? min(first_fragment(band) - first_fragment(band - 1), fragments) : fragments;
  BoundaryReader above(below - fragments + skipped, fragments - skipped);
  const bool publishes = lane == kBandRows && row + 1 < pass.rows;

  const Predictor predictor(filter);
  RowUnfilter<kPixelBytes> row_unfilter;
#pragma unroll 1
  for (u32 i = 0; i < fragments; ++i) {
    Fragment fragment = source.next();
    above.read_into(fragment);
    if (has_filters) {
      fragment = row_unfilter.unfilter(fragment, predictor);
    }
    if (publishes) {
      publish(fragment, below[i]);
    }
    sink.put(fragment, i % 2 != 0);
  }
}

// Checks the IDAT chunks, now that the end of the zlib stream is known. libpng requires correct
// CRCs in the chunks that hold the stream, and warns of extra bytes in the last of those chunks.
// One warp does this for each image, which saves a launch.
__device__ __forceinline__ void check_chunks(const Job& job, const Frame& frame,
                                             flate::Report& report) {
  const Slice* slices = job[job.slices] + frame.first_slice;
  const size_t stream_start = slices->to.bytes;
  const u32 end_byte = report.end_byte;
  u32 flags = 0;
#pragma unroll 4
  for (u32 i = threadIdx.x % gpu::kWarpSize; i < frame.slice_count; i += gpu::kWarpSize) {
    const Slice slice = slices[i];
    const auto first = static_cast<u32>(slice.to.bytes - stream_start);
    if (slice.residue != 0) {
      flags |= first < end_byte ? Report::kWrongCrc : Report::kWrongExtraCrc;
    }
    if (first < end_byte && end_byte < first + slice.bytes + slice.bytes_after) {
      flags |= Report::kExtraBytes;
    }
  }
  if (flags != 0) {
    atomicOr(&report.flags, flags);
  }
  __syncwarp();
}

// One warp for each band. Warps take the bands in order as they start, so no warp can wait for
// another that is not yet resident on the GPU.
__global__ void __launch_bounds__(kThreads) unfilter_bands(Job job) {
  const bool is_first = threadIdx.x % gpu::kWarpSize == 0;
  const u32 index = gpu::shuffle(is_first ? atomicAdd(job[job.bands_started], 1U) : 0, 0);
  if (index >= job.bands.count) {
    return;
  }
  const gpu::Task task = job[job.bands.tasks][index];
  const Pass pass = job[job.passes][task.item];
  flate::Report& report = job[job.reports][pass.frame];
  if (pass.is_first && task.index == 0) {
    check_chunks(job, job[job.frames][pass.frame], report);
  }
  if (!report.has_output) {
    return;
  }
  switch (pass.pixel_bytes) {
    case 1:
      unfilter_band<1>(job, pass, task.index);
      break;
    case 2:
      unfilter_band<2>(job, pass, task.index);
      break;
    case 3:
      unfilter_band<3>(job, pass, task.index);
      break;
    case 4:
      unfilter_band<4>(job, pass, task.index);
      break;
    case 6:
      unfilter_band<6>(job, pass, task.index);
      break;
    default:
      unfilter_band<8>(job, pass, task.index);
      break;
  }
}

}  // namespace unfilter_kernel

void unfilter(const Job& job, Stream stream) {
  using namespace unfilter_kernel;
  gpu::launch(unfilter_bands, {divide_up(job.bands.count, kThreads / gpu::kWarpSize), kThreads},
              stream, job);
}

}  // namespace pixrush::png
