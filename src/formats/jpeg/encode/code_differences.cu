// Turns pixels into the Huffman codes of a lossless file, or counts how often each category occurs.
#include "formats/jpeg/encode/bit_string.cuh"
#include "formats/jpeg/prediction.hpp"

namespace pixrush::jpeg::encoder {
namespace code_differences_kernel {

constexpr u32 kThreads = kRunsPerTask * gpu::kWarpSize;

// The table holds counts at first, and then codes.
__device__ __forceinline__ u32* table_of(const Job& job, const Frame& frame) {
  return job.workspace[frame.codes]->of[0] + kFirstDcSymbol;
}

// The pixels of one fragment, in raster order.
struct Pass {
  u32 interval_start;
  u32 first;
  u32 end;
  u8 marker;
};

// Computes the differences of an image for one warp.
class Differencer {
 public:
  __device__ __forceinline__ Differencer(const Job& job, const Frame& frame)
      : data_(frame.samples.data != nullptr ? frame.samples.data
                                            : job.workspace[frame.samples.staged]),
        pitch_bytes_(frame.samples.pitch_bytes),
        pixel_bytes_(frame.samples.pixel_stride_bytes),
        channel_bytes_(frame.samples.channel_stride_bytes),
        width_(frame.samples.width),
        pixels_(frame.mcus),
        interval_pixels_(job.restart_interval > 0 ? job.restart_interval : frame.mcus),
        pass_pixels_(frame.mcus_per_pass),
        components_(frame.components),
        predictor_(job.predictor),
        middle_(first_prediction(frame.precision, 0)),
        is_wide_(frame.samples.is_wide) {}

  [[nodiscard]] __device__ __forceinline__ Pass pass(u32 fragment) const {
    const u32 per_interval = divide_up(interval_pixels_, pass_pixels_);
    const u32 interval = fragment / per_interval;
    const u32 start = interval * interval_pixels_;
    const u32 first = start + fragment % per_interval * pass_pixels_;
    const u32 end = min(start + interval_pixels_, pixels_);
    if (first + pass_pixels_ < end) {
      return {start, first, first + pass_pixels_, 0};
    }
    return {start, first, end,
            static_cast<u8>(end == pixels_ ? marker::kEoi : marker::kRst0 + interval % 8)};
  }

  // Calls visit(index in the pass, sample, difference) for each sample. Neighbouring lanes take
  // neighbouring pixels.
  template <class Visit>
  __device__ __forceinline__ void for_each_sample(const Pass& pass, const Visit& visit) const {
    if (is_wide_) {
      visit_samples<u16>(pass, visit);
    } else {
      visit_samples<u8>(pass, visit);
    }
  }

 private:
  template <class Sample, class Visit>
  __device__ __forceinline__ void visit_samples(const Pass& pass, const Visit& visit) const {
    const u32 first = pass.first + threadIdx.x % gpu::kWarpSize;
    const u32 columns = gpu::kWarpSize % width_;
    const std::ptrdiff_t stride = gpu::kWarpSize / width_ * pitch_bytes_ + columns * pixel_bytes_;
    const std::ptrdiff_t wrap = pitch_bytes_ - width_ * pixel_bytes_;
    u32 x = first % width_;
    std::ptrdiff_t offset = first / width_ * pitch_bytes_ + x * pixel_bytes_;
    for (u32 pixel = first; pixel < pass.end; pixel += gpu::kWarpSize) {
      const bool has_above = pixel - pass.interval_start >= width_;
#pragma unroll 1
      for (u32 c = 0; c < components_; ++c) {
        const u8* at = data_ + (offset + c * channel_bytes_);
        const int sample = load<Sample>(at);
        const Difference difference(sample, prediction<Sample>(at, x > 0, has_above));
        visit((pixel - pass.first) * components_ + c, sample, difference);
      }
      x += columns;
      offset += x >= width_ ? stride + wrap : stride;
      x -= x >= width_ ? width_ : 0;
    }
  }

  template <class Sample>
  __device__ __forceinline__ static int load(const u8* at) {
    return __ldg(reinterpret_cast<const Sample*>(at));
  }

  // An interval's first row is predicted from the left, and its first column from above.
  template <class Sample>
  __device__ __forceinline__ int prediction(const u8* at, bool has_left, bool has_above) const {
    if (predictor_ > 1 && has_left && has_above) {
      return predict(predictor_, load<Sample>(at - pixel_bytes_), load<Sample>(at - pitch_bytes_),
                     load<Sample>(at - pitch_bytes_ - pixel_bytes_));
    }
    return has_left || has_above ? load<Sample>(at - (has_left ? pixel_bytes_ : pitch_bytes_))
                                 : middle_;
  }

  const u8* data_;
  std::ptrdiff_t pitch_bytes_;
  std::ptrdiff_t pixel_bytes_;
  std::ptrdiff_t channel_bytes_;
  u32 width_;
  u32 pixels_;
  u32 interval_pixels_;
  u32 pass_pixels_;
  u32 components_;
  int predictor_;
  int middle_;
  bool is_wide_;
};

// The whole warp calls visit(fragment) for each of its fragments of the task.
template <class Visit>
__device__ __forceinline__ void for_each_fragment(const Frame& frame, gpu::Task task,
                                                  const Visit& visit) {
  const u32 first = task.index * frame.fragments_per_task;
  const u32 end = min(first + frame.fragments_per_task, frame.fragment_count);
  for (u32 fragment = first + threadIdx.x / gpu::kWarpSize; fragment < end;
       fragment += kRunsPerTask) {
    visit(fragment);
  }
}

// A few categories take most samples, so each lane counts in a bank of its own.
struct Histogram {
  u32 of[kCategories][gpu::kWarpSize];
};

// One warp for a pass at a time, and one thread for a pixel at a time.
__global__ void __launch_bounds__(kThreads) count_passes(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const Differencer differencer(job, frame);
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  auto& histogram = gpu::shared<Histogram>();
  for (u32 category = threadIdx.x / gpu::kWarpSize; category < kCategories;
       category += kRunsPerTask) {
    histogram.of[category][lane] = 0;
  }
  __syncthreads();
  u32 used_bits = 0;
  for_each_fragment(frame, task, [&](u32 fragment) {
    differencer.for_each_sample(differencer.pass(fragment),
                                [&](u32 /*index*/, u32 sample, Difference difference) {
                                  used_bits |= sample;
                                  atomicAdd(&histogram.of[difference.category][lane], 1U);
                                });
  });
  used_bits = gpu::warp_scan(used_bits, 0U, [](u32 a, u32 b) { return a | b; }).total;
  if (lane == 0) {
    atomicOr(job.workspace[job.used_bits] + task.item, used_bits);
  }
  __syncthreads();
  if (const u32 category = threadIdx.x; category < kCategories) {
    u32 count = 0;
    for (u32 i = 0; i < gpu::kWarpSize; ++i) {
      count += histogram.of[category][(i + category) % gpu::kWarpSize];
    }
    if (count > 0) {
      atomicAdd(table_of(job, frame) + category, count);
    }
  }
}

// The padding avoids bank conflicts when each lane reads its own codes.
using PassCodes = u32[gpu::kWarpSize][kSamplesPerLane + 1];

struct CodeMemory {
  u32 table[kCategories];
  PassCodes passes[kRunsPerTask];
};

// The code has a leading sentinel bit.
__device__ __forceinline__ BitString string_of(u32 code) {
  const u32 length = width_in_bits(code) - 1;
  return {code ^ 1U << length, length};
}

// Joins each lane's `count` codes into a fragment in the arena. A lane stores the words that end in
// its codes.
__device__ __forceinline__ void store_fragment(const Job& job, const u32* codes, u32 count,
                                               u8 marker, Fragment& fragment) {
  BitString local{};
#pragma unroll 4
  for (u32 i = 0; i < count; ++i) {
    local = local.then(string_of(codes[i]));
  }
  const auto [before, total] =
      gpu::warp_scan(local, BitString{}, [](BitString a, BitString b) { return a.then(b); });
  const u32 allocated = allocate_words(job, divide_up(total.length, 32));
  const bool is_last = threadIdx.x % gpu::kWarpSize == gpu::kWarpSize - 1;
  if (is_last) {
    fragment = {
        allocated, static_cast<u16>(total.length), static_cast<u8>(total.tail), marker, 0, 0, 0};
  }
  if (allocated == Fragment::kUnallocated) {
    return;
  }
  u32* to = job.workspace[job.arena] + allocated + before.length / 32;
  u32 tail = before.tail;
  u32 pending = before.length % 32;
#pragma unroll 4
  for (u32 i = 0; i < count; ++i) {
    const BitString code = string_of(codes[i]);
    const u32 earlier = __funnelshift_l(tail, 0, code.length);
    tail = tail << code.length | code.tail;
    pending += code.length;
    if (pending >= 32) {
      *to++ = __funnelshift_r(tail, earlier, pending);
      pending -= 32;
    }
  }
  if (is_last && pending > 0) {
    *to = __funnelshift_r(~0U, tail, pending);
  }
}

// The threads look up codes as in count_passes(), and then each thread joins a range of the codes.
__global__ void __launch_bounds__(kThreads) code_passes(Job job) {
  const gpu::Task task = job.workspace[job.tasks.tasks][blockIdx.x];
  const Frame& frame = job.workspace[job.frames][task.item];
  const Differencer differencer(job, frame);
  const u32 lane = threadIdx.x % gpu::kWarpSize;
  auto& memory = gpu::shared<CodeMemory>();
  if (threadIdx.x < kCategories) {
    // A category lacks a code only if the pixels have changed since they were counted.
    memory.table[threadIdx.x] = max(table_of(job, frame)[threadIdx.x], 1U);
  }
  __syncthreads();
  PassCodes& codes = memory.passes[threadIdx.x / gpu::kWarpSize];
  for_each_fragment(frame, task, [&](u32 fragment) {
    const Pass pass = differencer.pass(fragment);
    differencer.for_each_sample(pass, [&](u32 index, u32 /*sample*/, Difference difference) {
      codes[index / kSamplesPerLane][index % kSamplesPerLane] =
          memory.table[difference.category] | difference.value;
    });
    __syncwarp();
    const u32 samples = (pass.end - pass.first) * frame.components;
    const u32 count = min(samples - min(samples, lane * kSamplesPerLane), kSamplesPerLane);
    store_fragment(job, codes[lane], count, pass.marker, job.workspace[frame.fragments][fragment]);
    __syncwarp();
  });
}

}  // namespace code_differences_kernel

void count_differences(const Job& job, Stream stream) {
  using namespace code_differences_kernel;
  gpu::launch(count_passes, {job.tasks.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

void code_differences(const Job& job, Stream stream) {
  using namespace code_differences_kernel;
  gpu::launch(code_passes, {job.tasks.count, kThreads, 0, gpu::Priority::low}, stream, job);
}

}  // namespace pixrush::jpeg::encoder
