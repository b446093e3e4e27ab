// The Context class, whose methods are the library's calls.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pixrush/adjusting.hpp"
#include "pixrush/device.hpp"
#include "pixrush/encoding.hpp"
#include "pixrush/expecting.hpp"
#include "pixrush/features.hpp"
#include "pixrush/filters.hpp"
#include "pixrush/image.hpp"
#include "pixrush/image_list.hpp"
#include "pixrush/info.hpp"
#include "pixrush/loading.hpp"
#include "pixrush/operators.hpp"
#include "pixrush/options.hpp"
#include "pixrush/pyramids.hpp"
#include "pixrush/resizing.hpp"
#include "pixrush/source.hpp"
#include "pixrush/warping.hpp"

namespace pixrush {

/// Returns the library's version, such as "0.1.0".
PIXRUSH_API std::string_view version();

/// A submitted call, for one thread at a time. The destructor waits for the call, since the call
/// may still be reading its sources.
template <class T>
class Pending {
 public:
  /// For the library's own use.
  Pending(std::future<T> future, std::shared_ptr<std::atomic<bool>> claimed)
      : future_(std::move(future)), claimed_(std::move(claimed)) {}
  Pending(Pending&&) noexcept = default;
  Pending& operator=(Pending&& other) noexcept {
    wait();
    future_ = std::move(other.future_);
    claimed_ = std::move(other.claimed_);
    return *this;
  }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() { wait(); }

  /// Whether `get()` would return at once.
  [[nodiscard]] bool ready() const { return wait_for({}); }
  /// Sleeps until the call is complete or the time is up, and returns `ready()`.
  [[nodiscard]] bool wait_for(std::chrono::nanoseconds time) const {
    return !future_.valid() || future_.wait_for(time) == std::future_status::ready;
  }
  /// Sleeps until the call is complete, and returns its result or throws its error. Call this
  /// function only once.
  T get() {
    if (!future_.valid()) {
      throw Error(ErrorKind::invalid_argument,
                  "the result was taken already, or the call withdrawn");
    }
    return future_.get();
  }
  /// Cancels the call if it is still queued, and returns whether it did. A cancelled call touches
  /// no source and no output.
  bool withdraw() {
    if (!future_.valid() || claimed_->exchange(true)) {
      return false;
    }
    future_ = {};
    return true;
  }

 private:
  void wait() const noexcept {
    if (future_.valid()) {
      future_.wait();
    }
  }

  std::future<T> future_;
  // Set by the thread that runs the call or by withdraw(), whichever comes first.
  std::shared_ptr<std::atomic<bool>> claimed_;
};

/// The memory that a context holds, in use or kept for the next call.
struct MemoryUse {
  std::size_t workspace_bytes = 0;  ///< GPU scratch memory, not counting the outputs.
  std::size_t pinned_bytes = 0;
  std::size_t output_bytes = 0;  ///< The outputs on the GPU and on the host.
};

/// A context serves one GPU or none, and owns its streams, memory pools and threads. Threads may
/// share a context, and their calls overlap. The destructor completes the calls in flight. In a
/// forked child, the context's calls throw.
class PIXRUSH_API Context {
 public:
  /// Throws `device` if a GPU is named and cannot be used.
  explicit Context(const ContextOptions& options = {});
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Decodes files of any formats and sizes. On return every status is final and every pixel is
  /// written. A bad file is an error in the batch, and does not affect the other images.
  Batch decode(std::span<const Source> sources, const DecodeOptions& options = {});
  /// Decodes one file, and throws its error.
  Image decode(const Source& source, const DecodeOptions& options = {});
  /// Starts a `decode` and returns at once. The bytes of the sources, and any memory in `out`, must
  /// live until `get()` returns. The pixels are valid from then on.
  Pending<Batch> submit_decode(std::span<const Source> sources, const DecodeOptions& options = {});

  /// Encodes images of any sizes and strides, on the GPU or the host, to files in host memory. A
  /// JPEG has exactly the bytes that libjpeg-turbo writes, after any alpha is composited over the
  /// background. An image that the format cannot hold is an error in the batch, and does not affect
  /// the other images.
  EncodedBatch encode(const ImageList& images, Format format, const EncodeOptions& options = {});
  /// Starts an `encode` and returns at once. Until `get()` returns, the pixels and the metadata
  /// must not change, and any memory that no `Image` owns must stay allocated.
  Pending<EncodedBatch> submit_encode(const ImageList& images, Format format,
                                      const EncodeOptions& options = {});

  /// Reads headers, and decodes no pixels.
  Results<ImageInfo> info(std::span<const Source> sources, const InfoOptions& options = {});

  /// Packs images of any sizes and strides into one batch on the context's device. The images are
  /// transferred together, and the copy is complete on return.
  Batch upload(const ImageList& images, const TransferOptions& options = {});
  /// Packs images into one batch on the host, as `upload` does on the context's device.
  Batch download(const ImageList& images, const TransferOptions& options = {});

  // The operators take images of any sizes and strides. An entry without an image has none in the
  // result either. An image that an operator cannot take makes the whole call fail.

  /// Correlates as OpenCV's `filter2D` does, with one kernel for all images or one for each.
  Batch filter2d(const ImageList& images, const std::vector<Kernel>& kernels,
                 const FilterOptions& options = {}, const RunOptions& run = {});
  /// Filters along the rows and then down the columns, as OpenCV's `sepFilter2D` does.
  Batch separable(const ImageList& images, const std::vector<SeparableKernel>& kernels,
                  const FilterOptions& options = {}, const RunOptions& run = {});
  /// Blurs with a Gaussian. On `uint8` and `uint16` the results equal those of OpenCV's
  /// `GaussianBlur`.
  Batch gaussian_blur(const ImageList& images, const std::vector<Gaussian>& kernels,
                      const FilterOptions& options = {}, const RunOptions& run = {});
  /// Returns each image's distance from its target, as N values of `float64`. Give one target for
  /// all images, or one for each.
  Tensor compare(const ImageList& images, const ImageList& targets,
                 const CompareOptions& options = {}, const RunOptions& run = {});

  /// Halves the images. Integer results equal those of OpenCV's `pyrDown`.
  Batch pyr_down(const ImageList& images, const RunOptions& run = {});
  /// Doubles the images. Integer results equal those of OpenCV's `pyrUp`.
  Batch pyr_up(const ImageList& images, const PyrUpOptions& options = {},
               const RunOptions& run = {});
  /// Builds each image's Gaussian pyramid. `run.out` lists the images of the first level, then
  /// those of the second, and so on.
  Pyramid gaussian_pyramid(const ImageList& images, const PyramidOptions& options = {},
                           const RunOptions& run = {});
  /// Builds each image's Laplacian pyramid. A level is the Gaussian level minus the next Gaussian
  /// level, enlarged. The last level is the Gaussian level itself.
  Pyramid laplacian_pyramid(const ImageList& images, const PyramidOptions& options = {},
                            const RunOptions& run = {});
  /// Reconstructs the images from the levels that `laplacian_pyramid` made.
  Batch collapse(const std::vector<ImageList>& levels, const CollapseOptions& options = {},
                 const RunOptions& run = {});
  /// Blends any number of images on one canvas, with multi-band blending.
  Image blend(const ImageList& images, const BlendOptions& options = {},
              const RunOptions& run = {});

  /// Finds Shi-Tomasi corners, as OpenCV's `goodFeaturesToTrack` does.
  Corners corners(const ImageList& images, const CornerOptions& options = {},
                  const RunOptions& run = {});
  /// Tracks points from each image of `before` to the matching image of `after`, as OpenCV's
  /// `calcOpticalFlowPyrLK` does. `points` is N x K x 2 of `float32`, or K x 2 for one pair.
  Flow track(const ImageList& before, const ImageList& after, const TensorView& points,
             const TrackOptions& options = {}, const RunOptions& run = {});

  /// Resizes the images. On 8-bit samples the pixels equal those of Pillow's `resize`.
  Batch resize(const ImageList& images, const ResizeOptions& options, const RunOptions& run = {});
  /// Applies an affine or a perspective transform, with one matrix for all images or one for each.
  /// On 8-bit samples the pixels equal those of Pillow's `transform`.
  Batch warp(const ImageList& images, const std::vector<WarpMatrix>& matrices,
             const WarpOptions& options = {}, const RunOptions& run = {});
  /// Adjusts the colours of 8-bit images, as Pillow's `ImageEnhance` and `ImageOps` do.
  Batch adjust(const ImageList& images, const AdjustOptions& options, const RunOptions& run = {});
  /// Converts the images to another mode as Pillow's `convert` does, and to and from YCbCr as
  /// libjpeg-turbo does. `ycbcr` gives three channels of full size.
  Batch convert_color(const ImageList& images, Mode to, const RunOptions& run = {});

  /// Decodes, crops, flips, resizes and normalises files into one tensor, which is complete on
  /// return. A bad file is an error in the result, and does not affect the other rows.
  Loaded load(std::span<const Source> sources, const LoadOptions& options);
  /// Starts a `load` and returns at once. Memory must live as long as for `submit_decode`.
  Pending<Loaded> submit_load(std::span<const Source> sources, const LoadOptions& options);

  /// Estimates a job's cost on each engine, and says what `automatic` would do with it. This call
  /// reads the files' headers, throws the error of any file that does not decode, and does not
  /// start CUDA.
  Expectation expect(const Job& job);
  /// Estimates each step's share of a frame's time, and whether the chain of steps fits in it.
  FrameBudget frame_budget(std::span<const Job> steps, double frames_per_second);
  /// Says whether a time that you measured for a job is good, and gives the likeliest cause if it
  /// is not.
  Verdict judge(const Job& job, double seconds, Engine engine = Engine::automatic);
  /// Times this machine for a few seconds, which is best done while it is idle. This context, and
  /// the contexts that any process makes later, then plan with the measured rates.
  Calibration calibrate(const CalibrateOptions& options = {});

  /// Allocates page-locked host memory. That is slow, so keep and reuse the buffer. Throws `device`
  /// in a context without a GPU.
  PinnedBuffer allocate_pinned(std::size_t bytes);

  [[nodiscard]] Device device() const;
  /// If no device was named and the machine's GPU cannot be used, returns the reason and what to
  /// install, which you should show to the user. Otherwise the string is empty.
  [[nodiscard]] const std::string& gpu_problem() const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] MemoryUse memory_use() const;
  /// Frees the memory that no call and no image is using. This call waits for all work on the GPU,
  /// which CUDA forbids during a stream capture.
  void release_memory();

 private:
  friend class Loader;
  friend class Tracker;

  struct State;
  // Throws in a forked child.
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace pixrush
