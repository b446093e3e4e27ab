// The threads, scratch memory and cancellation that an operator's CPU engine uses.
#pragma once

#include <functional>
#include <span>

#include "core/task_group.hpp"
#include "gpu/memory/pool.hpp"
#include "pixrush/image.hpp"

// Marks a function with a hot loop. On x86-64 an AVX2 clone is compiled too, and the dynamic loader
// picks between them. Callees are inlined, since they would otherwise not get AVX2.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__) && defined(__OPTIMIZE__)
#define PIXRUSH_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define PIXRUSH_VECTORIZED
#endif

// Marks a loop in which no iteration reads what another writes.
#ifdef __clang__
#define PIXRUSH_IVDEP _Pragma("clang loop vectorize(assume_safety)")
#else
#define PIXRUSH_IVDEP _Pragma("GCC ivdep")
#endif

namespace pixrush::ops {

// For a smaller band, waking a thread costs more than the work.
constexpr size_t kMinBandBytes = 32 << 10;

// Rows [top, bottom) of one image.
struct Band {
  size_t image;
  int top;
  int bottom;
};

class Host {
 public:
  Host(ThreadPool& helpers, gpu::Pool& memory, CancelToken& cancel)
      : helpers_(&helpers), memory_(&memory), cancel_(&cancel) {}

  [[nodiscard]] size_t threads() const { return helpers_->max_threads() + 1; }
  // Calls body(i) for each i below `count`, on all threads. Cancellation is checked between calls.
  void for_each(size_t count, const std::function<void(size_t)>& body) const;
  // Splits the non-empty images into enough bands to keep the threads busy, and calls body(band)
  // for each. Bands are long enough to repay waking a thread. `min_rows` sets a further minimum,
  // for operators whose neighbouring bands repeat work.
  void for_each_band(std::span<const ImageView> images, int min_rows,
                     const std::function<void(const Band&)>& body) const;
  // Throws if the call was cancelled. A band that may take long should call this.
  void check_cancelled() const { cancel_->check(); }
  // Returns uninitialised memory from a pool, since page faults cost more than most operators.
  [[nodiscard]] gpu::Block scratch(size_t bytes) const;

 private:
  ThreadPool* helpers_;
  gpu::Pool* memory_;
  CancelToken* cancel_;
};

}  // namespace pixrush::ops
