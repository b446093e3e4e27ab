// What all operators share: where they run, and in which memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "pixrush/options.hpp"
#include "pixrush/tensor.hpp"

namespace pixrush {

namespace detail {
class OwnScratch;

// Says that each image of a call is the first of `count` evenly spaced ones, as in an array of
// N x height x width x channels. There is a stride for each input and for each output.
struct Stack {
  std::size_t count = 1;
  std::vector<std::ptrdiff_t> in_strides_bytes{};
  std::vector<std::ptrdiff_t> out_strides_bytes{};

  [[nodiscard]] std::ptrdiff_t in_stride_bytes(std::size_t index = 0) const {
    return count > 1 ? in_strides_bytes.at(index) : 0;
  }
  [[nodiscard]] std::ptrdiff_t out_stride_bytes(std::size_t index = 0) const {
    return count > 1 ? out_strides_bytes.at(index) : 0;
  }
};
}  // namespace detail

/// GPU scratch memory that the caller owns, which operators need to be captured in a CUDA graph.
/// The workspace grows only in calls that are not captured, so run each call once before capturing
/// it. It never moves or shrinks, must outlive the graph, and serves one stream at a time.
class PIXRUSH_API Workspace {
 public:
  Workspace();

  [[nodiscard]] std::size_t bytes() const;
  /// For the library's own use.
  [[nodiscard]] detail::OwnScratch& scratch() const { return *scratch_; }

 private:
  std::shared_ptr<detail::OwnScratch> scratch_;
};

/// An operator whose inputs and results are all on the GPU enqueues its kernels on `stream` and
/// returns without waiting. All host memory has been read or written when an operator returns.
struct RunOptions {
  /// Where the results live: `cpu` or the context's GPU. The default is where `out` is, or else the
  /// GPU if any input is there.
  std::optional<Device> device{};
  /// `automatic` uses the kernels if an input is on the GPU, and otherwise the engine that is
  /// expected to finish first.
  Engine engine = Engine::automatic;
  /// Use the results on this stream, or make another stream wait for it. Your own memory must live
  /// until the stream has done the work, but an `Image` may be dropped at once.
  Stream stream = nullptr;
  /// Empty, or memory for each image that the call makes. Each view has exactly the result's shape
  /// and type, and overlaps no input. The view may be empty for an entry without an image.
  std::vector<ImageView> out{};
  /// Empty, or memory for each tensor that the call makes, under the same rules as `out`.
  std::vector<TensorView> out_tensors{};
  /// The call's scratch memory. By default the call borrows from the context's workspace.
  std::optional<Workspace> workspace{};
  Poll poll{};
  /// For the library's own use.
  detail::Stack stack{};
};

/// A size in pixels.
struct Size {
  int width = 0;
  int height = 0;
  constexpr bool operator==(const Size&) const = default;
};

}  // namespace pixrush
