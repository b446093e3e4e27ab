// The calls.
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

namespace pixrush {

/// As in "0.1.0".
PIXRUSH_API std::string_view version();

/// A call in flight, for one thread at a time. Dropping it waits for the call, since the call still
/// reads its sources.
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
  /// Sleeps until the call is complete, and gives its result or throws its error. Call it once.
  T get() {
    if (!future_.valid()) {
      throw Error(ErrorKind::invalid_argument,
                  "the result was taken already, or the call withdrawn");
    }
    return future_.get();
  }
  /// Takes the call back if it is still queued, and returns whether it did. It then touches
  /// nothing.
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
  std::shared_ptr<std::atomic<bool>>
      claimed_;  // By the thread that runs the call, or by withdraw().
};

/// The memory that a context holds, in use or kept for the next call.
struct MemoryUse {
  std::size_t workspace_bytes = 0;  ///< On the GPU, beyond the outputs.
  std::size_t pinned_bytes = 0;
  std::size_t output_bytes = 0;  ///< On the GPU and on the host.
};

/// Serves one GPU or none, and owns its streams, pools and threads. Threads may share it, and their
/// calls overlap. Its destructor completes the calls in flight. In a forked child its calls throw.
class PIXRUSH_API Context {
 public:
  /// Throws `device` if a GPU is named and cannot be used.
  explicit Context(const ContextOptions& options = {});
  Context(Context&& other) noexcept;
  Context& operator=(Context&& other) noexcept;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Decodes JPEG and PNG files of any sizes. On return every status is final and every pixel is
  /// written. A bad file is an error in the batch, and costs no other image.
  Batch decode(std::span<const Source> sources, const DecodeOptions& options = {});
  /// Decodes one file, and throws its error.
  Image decode(const Source& source, const DecodeOptions& options = {});
  /// The same as `decode`, but returns at once. The bytes of the sources, and any memory in `out`,
  /// must live until `get()` returns, and the pixels are valid from then on.
  Pending<Batch> submit_decode(std::span<const Source> sources, const DecodeOptions& options = {});

  /// Encodes images of any sizes and strides, on the GPU or the host, to files in host memory. A
  /// JPEG has the very bytes that libjpeg-turbo writes, once any alpha is laid on the background.
  /// An image that the format cannot hold is an error in the batch, and costs no other.
  EncodedBatch encode(const ImageList& images, Format format, const EncodeOptions& options = {});
  /// The same, but returns at once. Until `get()` returns the pixels and the metadata must stay as
  /// they are, and those that are no `Image` must live.
  Pending<EncodedBatch> submit_encode(const ImageList& images, Format format,
                                      const EncodeOptions& options = {});

  /// Reads headers, and decodes no pixels.
  Results<ImageInfo> info(std::span<const Source> sources, const InfoOptions& options = {});

  /// Packs images of any sizes and strides into one batch on the context's device. They cross the
  /// link together, and are there on return.
  Batch upload(const ImageList& images, const TransferOptions& options = {});
  /// The same, to the host.
  Batch download(const ImageList& images, const TransferOptions& options = {});

  // The operators take images of any sizes and strides. An entry without an image stays so. An
  // image that an operator cannot take is a wrong call.

  /// Correlates as OpenCV's `filter2D` does, with one kernel for all images or one for each.
  Batch filter2d(const ImageList& images, const std::vector<Kernel>& kernels,
                 const FilterOptions& options = {}, const RunOptions& run = {});
  /// The same along the rows and then down the columns, as `sepFilter2D` does.
  Batch separable(const ImageList& images, const std::vector<SeparableKernel>& kernels,
                  const FilterOptions& options = {}, const RunOptions& run = {});
  /// Gives the very integers of OpenCV's `GaussianBlur`.
  Batch gaussian_blur(const ImageList& images, const std::vector<Gaussian>& kernels,
                      const FilterOptions& options = {}, const RunOptions& run = {});
  /// Each image's distance from the one target, or from its own: N of `float64`.
  Tensor compare(const ImageList& images, const ImageList& targets,
                 const CompareOptions& options = {}, const RunOptions& run = {});

  /// These two give the very integers of OpenCV's `pyrDown` and `pyrUp`.
  Batch pyr_down(const ImageList& images, const RunOptions& run = {});
  Batch pyr_up(const ImageList& images, const PyrUpOptions& options = {},
               const RunOptions& run = {});
  /// `out` has the images of the first level, then those of the second, and so on.
  Pyramid gaussian_pyramid(const ImageList& images, const PyramidOptions& options = {},
                           const RunOptions& run = {});
  /// Each level is the Gaussian one less the next, enlarged. The last is the Gaussian one.
  Pyramid laplacian_pyramid(const ImageList& images, const PyramidOptions& options = {},
                            const RunOptions& run = {});
  /// Undoes `laplacian_pyramid`.
  Batch collapse(const std::vector<ImageList>& levels, const CollapseOptions& options = {},
                 const RunOptions& run = {});
  /// Blends any number of images on one canvas, band by band.
  Image blend(const ImageList& images, const BlendOptions& options = {},
              const RunOptions& run = {});

  /// Shi and Tomasi's corners, as OpenCV's `goodFeaturesToTrack` picks them.
  Corners corners(const ImageList& images, const CornerOptions& options = {},
                  const RunOptions& run = {});
  /// Follows points from each image `before` to its partner `after`, as OpenCV's
  /// `calcOpticalFlowPyrLK` does. `points` is N x K x 2 of `float32`, or K x 2 for one pair.
  Flow track(const ImageList& before, const ImageList& after, const TensorView& points,
             const TrackOptions& options = {}, const RunOptions& run = {});

  /// On 8 bits it gives the very pixels of Pillow's `resize`.
  Batch resize(const ImageList& images, const ResizeOptions& options, const RunOptions& run = {});
  /// To another mode, as Pillow's `convert` does, and to and from YCbCr as libjpeg-turbo does.
  /// `ycbcr` gives three channels of full size.
  Batch convert_color(const ImageList& images, Mode to, const RunOptions& run = {});

  /// Decodes, crops, flips, resizes and normalises files into one tensor, which is complete on
  /// return. A bad file is an error in the result, and costs no other row.
  Loaded load(std::span<const Source> sources, const LoadOptions& options);
  /// The same, but returns at once, as `submit_decode` does.
  Pending<Loaded> submit_load(std::span<const Source> sources, const LoadOptions& options);

  /// What a job should cost on each engine, and what `automatic` would do with it. It reads the
  /// files' headers, throws the error of any that does not decode, and does not start CUDA.
  Expectation expect(const Job& job);
  /// Each step's share of a frame's time, and whether the chain fits.
  FrameBudget frame_budget(std::span<const Job> steps, double frames_per_second);
  /// Whether a time that you measured for a job is good, and the likeliest cause if not.
  Verdict judge(const Job& job, double seconds, Engine engine = Engine::automatic);
  /// Times this machine for a few seconds, best while it is idle. This context, and those that are
  /// made later in any process, then plan by what it found.
  Calibration calibrate(const CalibrateOptions& options = {});

  /// Slow, so keep and reuse the buffer. Throws `device` in a context without a GPU.
  PinnedBuffer allocate_pinned(std::size_t bytes);

  [[nodiscard]] Device device() const;
  /// If no device was named and the machine's GPU had to be passed over: why, and what to install.
  /// Show it to the user. Otherwise empty.
  [[nodiscard]] const std::string& gpu_problem() const;
  [[nodiscard]] int threads() const;
  [[nodiscard]] MemoryUse memory_use() const;
  /// Gives back what no call and no image is using. It waits for all work on the GPU, which CUDA
  /// forbids during a stream capture.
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
