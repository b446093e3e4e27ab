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
}

/// GPU memory of the caller's in which operators work, as capturing them in a CUDA graph needs. A
/// call that is not captured makes it grow, so run each call once before capturing it. It never
/// moves or shrinks, must outlive the graph, and serves one stream at a time.
class PIXRUSH_API Workspace {
 public:
  Workspace();

  [[nodiscard]] std::size_t bytes() const;
  /// For the library's own use.
  [[nodiscard]] detail::OwnScratch& scratch() const { return *scratch_; }

 private:
  std::shared_ptr<detail::OwnScratch> scratch_;
};

/// An operator whose inputs and results are all on the GPU puts its kernels on `stream` and
/// returns. Anything on the host is read, or written, by the time it returns.
struct RunOptions {
  /// Where the results live: `cpu` or the context's GPU. By default where `out` is, or else the GPU
  /// if any input is there.
  std::optional<Device> device{};
  /// `automatic` is the kernels if an input is on the GPU, and otherwise whichever is sooner.
  Engine engine = Engine::automatic;
  /// Use the results on this stream, or order another after it. Memory of your own must live until
  /// the stream has done the work; an `Image` may be dropped at once.
  Stream stream = nullptr;
  /// None, or memory for each image that the call makes, of just its shape and type, and apart from
  /// all inputs. For an entry without an image, an empty view will do.
  std::vector<ImageView> out{};
  /// Likewise for each tensor that it makes.
  std::vector<TensorView> out_tensors{};
  /// By default the call borrows from the context's.
  std::optional<Workspace> workspace{};
  Poll poll{};
};

/// In pixels.
struct Size {
  int width = 0;
  int height = 0;
  constexpr bool operator==(const Size&) const = default;
};

}  // namespace pixrush
