// Estimates of what a job costs on this machine, and of which engine is fastest.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pixrush/encoding.hpp"
#include "pixrush/info.hpp"
#include "pixrush/operators.hpp"
#include "pixrush/resizing.hpp"
#include "pixrush/source.hpp"

namespace pixrush {

/// The calls of Context that a job can describe.
enum class OperationKind {
  decode,
  load,
  encode,
  upload,
  download,
  resize,
  convert_color,
  filter2d,
  separable,
  gaussian_blur,
  compare,
  pyr_down,
  pyr_up,
  gaussian_pyramid,
  laplacian_pyramid,
  collapse,
  blend,
  corners,
  track,
  warp,
  adjust,
};

/// The description of one call, either on your files or on images of a given size.
struct Job {
  OperationKind operation = OperationKind::decode;
  /// The files that the call decodes, or whose images it works on. Lossless files are decoded in
  /// their native mode, and others to RGB. Reading a path counts as part of the call, unless
  /// `memory` is given.
  std::vector<Source> files{};
  /// The size of each image, if there are no files. In a chain, a step with neither files nor a
  /// size takes the results of the previous step, in the memory where they are.
  Size size{};
  int channels = 3;
  /// The images' sample type, by default `uint8`. For `load` it is the tensor's type, by default
  /// `float32`.
  std::optional<DType> dtype{};
  /// The number of images in the call. The files are repeated to reach it. The default is one
  /// image, or one for each file.
  std::optional<std::size_t> count{};

  /// The kind of the files that the call writes, or that it reads if `files` is empty.
  FileKind kind = FileKind::jpeg_sequential;
  /// The JPEG quality. The default is 75 for an encode, as in `EncodeOptions`, and otherwise 90.
  std::optional<int> quality{};
  bool optimize = false;
  Effort effort = Effort::fast;
  /// The size that `resize` and `load` make.
  Size result_size{};
  /// The resampling filter. The default is that of the call.
  std::optional<Resampling> filter{};
  int kernel_size = 7;  ///< The side of a filter's kernel.
  /// The number of points that `corners` finds, or `track` tracks, in each image.
  int points = 1000;

  /// Where the input is. By default files and uploads are in pageable memory, and other pixels on
  /// the context's device.
  std::optional<MemoryKind> memory{};
  /// Where the result must go. The default is that of the call.
  std::optional<Device> device{};
  bool exact = true;  ///< The value of `DecodeOptions::exact`.
  /// Whether such calls overlap, as four submitted calls or the operators on a stream do. If so,
  /// the time is that from one call to the next. Otherwise it is from the call to its result.
  bool overlapped = false;
  /// Whether to assume that CUDA has started. The default is the state of this process.
  std::optional<bool> cuda_started{};
  Poll poll{};
};

/// The resource that bounds a job's time.
enum class Bound {
  launches,  ///< The fixed cost of launches, transfers and waits.
  host,      ///< The calling thread's work for each image.
  cores,     ///< The CPU's arithmetic.
  copies,    ///< The host's copies between pageable and pinned memory, and its reading of files.
  link,      ///< The link between the host and the GPU, such as PCIe.
  memory,    ///< The bandwidth of the GPU's memory.
  kernels,   ///< The GPU's arithmetic.
  serial,    ///< The part of the largest image's work that cannot run in parallel.
  units,     ///< The GPU's JPEG units.
};

/// One engine's cost for a job, without start-up.
struct Estimate {
  Engine engine = Engine::automatic;
  /// Why the engine cannot do the job, or empty if it can. If it cannot, the figures are 0.
  std::string refusal;
  double seconds = 0;
  Bound bound = Bound::launches;  ///< The resource that takes most of `seconds`.
  /// The job's time if only the link, the GPU's memory or the CPU's cores counted.
  double limit_seconds = 0;
  Bound limit_bound = Bound::link;  ///< The resource that sets `limit_seconds`.
  double cpu_seconds = 0;           ///< The CPU time of all threads together.
  /// The energy of the GPU's whole board during `seconds`. It is empty for the engine `cpu`.
  std::optional<double> board_joules;
  /// The number of the job's images that `automatic` gives to this engine.
  std::size_t chosen_images = 0;
};

struct Expectation {
  /// The estimate for `automatic`, followed by one for every named engine.
  std::vector<Estimate> estimates;
  /// What `automatic` does with the job, and why.
  std::string reason;
  /// The engine that `automatic` picks for each of the job's files.
  std::vector<Engine> choices;
  /// The time that the first use of the GPU adds, or 0 if CUDA has started or there is no GPU.
  double start_up_seconds = 0;
  /// Whether the figures come from this machine's calibration rather than from built-in rates.
  bool calibrated = false;

  [[nodiscard]] const Estimate& on(Engine engine) const {
    return estimates.at(static_cast<std::size_t>(engine));
  }
};

/// Why a measured time differs from the expected time.
enum class Cause {
  none,
  start_up,         ///< The time includes CUDA's start-up.
  small_batch,      ///< Each call had one image, or the job is too small to fill the GPU.
  small_transfers,  ///< Each image was transferred on its own.
  pageable_memory,  ///< Pageable memory was transferred by a plain copy.
  cpu_engine,       ///< The CPU did the work.
  no_wait,  ///< The time beats the physical limit, so the clock stopped before the work ended.
  unknown,
};

struct Verdict {
  bool good = false;
  double ratio = 0;  ///< The measured time divided by the expected time.
  /// The likeliest cause. For a good time it is `none`, or `small_batch` if a larger batch would be
  /// far faster.
  Cause cause = Cause::none;
  std::string advice;  ///< The verdict in words.
};

/// A chain of steps that runs once for each frame.
struct FrameBudget {
  struct Step {
    OperationKind operation;
    Engine engine;  ///< The engine that `automatic` picks, or `automatic` if it splits the images.
    double seconds;
    double share;  ///< The step's share of a frame's time.
    Bound bound;
  };
  std::vector<Step> steps;
  double frame_seconds = 0;
  double seconds = 0;  ///< The time of all steps, one after another.
  bool fits = false;
};

struct CalibrateOptions {
  Poll poll{};
};

struct Calibration {
  std::string path;    ///< The file in which the calibration is stored.
  double seconds = 0;  ///< How long the calibration took.
  /// The median error of the fitted model over the timed calls, relative to their times.
  double median_error = 0;
};

PIXRUSH_API std::string_view to_string(OperationKind operation);
PIXRUSH_API std::string_view to_string(Bound bound);
PIXRUSH_API std::string_view to_string(Cause cause);
/// These two functions format their argument as a table for people to read.
PIXRUSH_API std::string to_string(const Expectation& expectation);
PIXRUSH_API std::string to_string(const FrameBudget& budget);

}  // namespace pixrush
