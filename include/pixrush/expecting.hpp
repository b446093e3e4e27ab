// What a piece of work should cost on this machine, and on which engine.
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

/// The calls, by their names.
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
};

/// One call, on files of yours or on images that it describes.
struct Job {
  OperationKind operation = OperationKind::decode;
  /// The files that it decodes, to RGB or if they are lossless as they are, or whose pictures it
  /// works on. Paths count as read within the call, unless `memory` is given.
  std::vector<Source> files{};
  /// Without files: each image's size and samples. In a chain, a step with neither files nor a size
  /// takes the results of the step before, where they are.
  Size size{};
  int channels = 3;
  /// By default `uint8`. For `load` it is the tensor's, and by default `float32`.
  std::optional<DType> dtype{};
  /// The images in the call. The files repeat to make it up. By default one, or one for each file.
  std::optional<std::size_t> count{};

  /// Of the files that it writes, or that it reads if none are given.
  FileKind kind = FileKind::jpeg_sequential;
  std::optional<int> quality{};  ///< By default 75 for an encode, as there, and otherwise 90.
  bool optimize = false;
  Effort effort = Effort::fast;
  /// The size that `resize` and `load` make.
  Size result_size{};
  /// By default that of the call.
  std::optional<Resampling> filter{};
  int kernel_size = 7;  ///< The side of a filter's kernel.
  int points = 1000;    ///< That `corners` finds, or `track` follows, in each image.

  /// Where the input is. By default files and uploads are in pageable memory, and other pixels on
  /// the context's device.
  std::optional<MemoryKind> memory{};
  /// Where the result must go. By default as for the call.
  std::optional<Device> device{};
  bool exact = true;  ///< As for a decode.
  /// Whether such calls overlap, as four submitted ones or a stream's operators do. The time is
  /// then that from one call to the next, and otherwise from the call to its result.
  bool overlapped = false;
  /// By default as it is in this process.
  std::optional<bool> cuda_started{};
  Poll poll{};
};

/// What time goes to.
enum class Bound {
  launches,  ///< The fixed cost of launches, transfers and waits.
  host,      ///< The calling thread's work for each image.
  cores,     ///< The CPU's arithmetic.
  copies,    ///< The host's copies between pageable and pinned memory, and its reading of files.
  link,      ///< The link between the host and the GPU.
  memory,    ///< The GPU's memory.
  kernels,   ///< The GPU's arithmetic.
  serial,    ///< The part of the largest image's work that cannot be shared out.
  units,     ///< The GPU's JPEG units.
};

/// One engine's cost for a job, without start-up.
struct Estimate {
  Engine engine = Engine::automatic;
  /// Why the engine cannot do the job, or empty. If it cannot, the figures are 0.
  std::string refusal;
  double seconds = 0;
  Bound bound = Bound::launches;  ///< What takes most of that.
  /// What the job would take if only the link, the GPU's memory or the CPU's cores counted.
  double limit_seconds = 0;
  Bound limit_bound = Bound::link;  ///< Which of those.
  double cpu_seconds = 0;           ///< Of all threads.
  /// The GPU's whole board over that time, unless the engine is `cpu`.
  std::optional<double> board_joules;
  /// How many of the job's images `automatic` gives this engine.
  std::size_t chosen_images = 0;
};

struct Expectation {
  /// First `automatic`, and then every named engine.
  std::vector<Estimate> estimates;
  /// What `automatic` does with the job, and why.
  std::string reason;
  /// The engine that it picks for each of the job's files.
  std::vector<Engine> choices;
  /// What the first use of the GPU adds, or 0 if CUDA has started or there is no GPU.
  double start_up_seconds = 0;
  /// Whether the figures come from this machine's calibration, and not from built-in ones.
  bool calibrated = false;

  [[nodiscard]] const Estimate& on(Engine engine) const {
    return estimates.at(static_cast<std::size_t>(engine));
  }
};

/// Why a measured time is not the expected one.
enum class Cause {
  none,
  start_up,         ///< CUDA's start was timed too.
  small_batch,      ///< The images went one to a call, or the job is too small to fill the GPU.
  small_transfers,  ///< Each image crossed the link on its own.
  pageable_memory,  ///< Pageable memory crossed the link by a plain copy.
  cpu_engine,       ///< The CPU did the work.
  no_wait,          ///< It is past the physical limit, so the clock stopped before the work did.
  unknown,
};

struct Verdict {
  bool good = false;
  double ratio = 0;  ///< The measured time over the expected one.
  /// The likeliest. A good time has none, or `small_batch` if a larger one would be far faster.
  Cause cause = Cause::none;
  std::string advice;  ///< All of that in words.
};

/// A chain of steps that runs once for each frame.
struct FrameBudget {
  struct Step {
    OperationKind operation;
    Engine engine;  ///< The one that `automatic` picks, or `automatic` if it splits the images.
    double seconds;
    double share;  ///< Of a frame's time.
    Bound bound;
  };
  std::vector<Step> steps;
  double frame_seconds = 0;
  double seconds = 0;  ///< Of all steps, one after another.
  bool fits = false;
};

struct CalibrateOptions {
  Poll poll{};
};

struct Calibration {
  std::string path;    ///< Of the file that keeps it.
  double seconds = 0;  ///< How long it took.
  /// How far the model then is from the calls that were timed, as a share of their times.
  double median_error = 0;
};

PIXRUSH_API std::string_view to_string(OperationKind operation);
PIXRUSH_API std::string_view to_string(Bound bound);
PIXRUSH_API std::string_view to_string(Cause cause);
/// As tables for people.
PIXRUSH_API std::string to_string(const Expectation& expectation);
PIXRUSH_API std::string to_string(const FrameBudget& budget);

}  // namespace pixrush
