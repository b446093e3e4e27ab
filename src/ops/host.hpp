// What the CPU engine of an operator works with.
#pragma once

#include <functional>
#include <span>

#include "core/task_group.hpp"
#include "gpu/memory/pool.hpp"
#include "pixrush/image.hpp"

// Marks a function that holds a hot loop. On x86-64 it is compiled for AVX2 too, and the loader
// picks. What it calls is inlined, since it would otherwise stay as it is.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__) && defined(__OPTIMIZE__)
#define PIXRUSH_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define PIXRUSH_VECTORIZED
#endif

// Before a loop in which no turn reads what another writes.
#ifdef __clang__
#define PIXRUSH_INDEPENDENT_TURNS _Pragma("clang loop vectorize(assume_safety)")
#else
#define PIXRUSH_INDEPENDENT_TURNS _Pragma("GCC ivdep")
#endif

namespace pixrush::ops {

// Waking a thread would outweigh the work on fewer.
constexpr size_t kMinBandBytes = 32 << 10;

// Some rows of one image.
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
  // On all threads. An interruption comes between two calls.
  void for_each(size_t count, const std::function<void(size_t)>& body) const;
  // Cuts the rows of all images that are not empty into enough bands to keep the threads busy, but
  // none so short that waking a thread, or `min_rows` of overlap, would outweigh it.
  void for_each_band(std::span<const ImageView> images, int min_rows,
                     const std::function<void(const Band&)>& body) const;
  // For a band that may take long.
  void check_interruption() const { cancel_->check(); }
  // Uninitialised, and from a pool, since fresh pages cost more than most operators.
  [[nodiscard]] gpu::Block scratch(size_t bytes) const;

 private:
  ThreadPool* helpers_;
  gpu::Pool* memory_;
  CancelToken* cancel_;
};

}  // namespace pixrush::ops
