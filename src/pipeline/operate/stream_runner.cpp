#include "pipeline/operate/stream_runner.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "gpu/transfer/launch.hpp"
#include "runtime/placing.hpp"

namespace pixrush {

// The memory behind a caller's Workspace.
class detail::OwnScratch {
 public:
  // An operator has one buffer for its launch plan, and one for copies of images with unusual
  // strides.
  enum class Use { launches, images };

  // Throws `invalid_argument` if the buffer would have to grow during a capture.
  u8* take(Use use, size_t bytes, const std::shared_ptr<gpu::Resources>& resources,
           bool capturing) {
    const std::lock_guard lock(mutex_);
    if (!all_.empty() && all_.front()->resources()->device != resources->device) {
      fail(ErrorKind::invalid_argument,
           "the workspace is on cuda:", all_.front()->resources()->device,
           ", and this context serves cuda:", resources->device);
    }
    Buffer& buffer = buffers_.at(static_cast<size_t>(use));
    if (bytes > buffer.bytes) {
      if (capturing) {
        fail(ErrorKind::invalid_argument, "the call needs ", bytes,
             " bytes of the workspace, which cannot grow during a capture; run it once before");
      }
      // The buffer grows by at least half, so that the outgrown ones stay in proportion.
      const size_t grown = std::max(bytes, buffer.bytes + buffer.bytes / 2);
      Storage& storage = *all_.emplace_back(std::make_unique<Storage>(
          resources, Device::cuda(resources->device), grown, gpu::Fence{}));
      storage.share_across_streams();
      buffer = {storage.data(), grown};
      bytes_ += grown;
    }
    return buffer.memory;
  }

  [[nodiscard]] size_t bytes() const {
    const std::lock_guard lock(mutex_);
    return bytes_;
  }

 private:
  struct Buffer {
    u8* memory = nullptr;
    size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::array<Buffer, 2> buffers_;
  std::vector<std::unique_ptr<Storage>> all_;  // A graph may still use an outgrown buffer.
  size_t bytes_ = 0;
};

Workspace::Workspace() : scratch_(std::make_shared<detail::OwnScratch>()) {}

std::size_t Workspace::bytes() const { return scratch_->bytes(); }

namespace pipeline {
namespace {

// The items of a stack are its images.
void plan_range(const ops::Operator& op, const ops::Operands& operands, ops::ItemRange range,
                gpu::LaunchPlan& launches) {
  if (operands.stack.count == 1) {
    op.plan(operands, range, launches);
    return;
  }
  const auto from_first = [&](std::span<const ImageView> views,
                              const std::vector<std::ptrdiff_t>& strides_bytes) {
    std::vector<ImageView> moved(views.size());
    for (size_t i = 0; i < views.size(); ++i) {
      moved[i] = moved_by(views[i], static_cast<std::ptrdiff_t>(range.first) * strides_bytes[i]);
    }
    return moved;
  };
  ops::Stack stack = operands.stack;
  stack.count = range.end - range.first;
  const std::vector<ImageView> in = from_first(operands.in, stack.in_strides_bytes);
  const std::vector<ImageView> out = from_first(operands.out, stack.out_strides_bytes);
  op.plan({in, out, {}, {}, std::move(stack)}, {0, 1}, launches);
}

}  // namespace

StreamRunner::StreamRunner(std::shared_ptr<gpu::Resources> resources, Stream stream,
                           std::optional<Workspace> workspace, std::vector<gpu::Block>* staging)
    : resources_(std::move(resources)),
      stream_(stream),
      workspace_(std::move(workspace)),
      staging_(staging),
      capturing_(gpu::driver::is_capturing(stream)),
      stream_id_(capturing_ ? 0 : gpu::driver::stream_id(stream)) {
  if (capturing_ && !workspace_) {
    fail(ErrorKind::invalid_argument, "an operator that is captured in a graph needs a workspace");
  }
}

void StreamRunner::note_reads(std::span<const Image* const> images) const noexcept {
  if (capturing_) {
    std::ranges::for_each(images, &Image::share_across_streams);
  } else {
    detail::Storage::note_reads(images, stream_, stream_id_);
  }
}

std::shared_ptr<detail::Storage> StreamRunner::place(std::span<ImageView* const> views,
                                                     size_t repeats) const {
  if (views.empty()) {
    return std::make_shared<detail::Storage>(resources_);
  }
  if (capturing_) {
    fail(ErrorKind::invalid_argument,
         "an operator that is captured in a graph needs `out` for all of its results");
  }
  auto storage = std::make_shared<detail::Storage>(resources_, pack(views, nullptr, repeats),
                                                   stream_, stream_id_);
  pack(views, storage->data(), repeats);
  return storage;
}

std::shared_ptr<detail::Storage> StreamRunner::place_temporarily(std::span<ImageView* const> views,
                                                                 size_t repeats) const {
  if (views.empty()) {
    return nullptr;
  }
  if (!workspace_) {
    return place(views, repeats);
  }
  pack(views,
       workspace_->scratch().take(detail::OwnScratch::Use::images, pack(views, nullptr, repeats),
                                  resources_, capturing_),
       repeats);
  return nullptr;
}

void StreamRunner::run(const ops::Operator& op, const ops::Operands& operands) const {
  const size_t max_bytes = resources_->workspace.max_bytes();
  const size_t items = operands.stack.count > 1 ? operands.stack.count : op.item_count(operands);
  size_t count = items;
  for (size_t first = 0; first < items;) {
    count = std::min(count, items - first);
    gpu::LaunchPlan launches(resources_->multiprocessors);
    plan_range(op, operands, {first, first + count}, launches);
    if (launches.bytes() <= max_bytes || (count == 1 && workspace_)) {
      // A GPU that is nearly full refuses the memory before any of the launches is enqueued.
      const std::optional<Error> failure = failure_of([&] { run(launches); });
      if (!failure) {
        first += count;
      } else if (failure->kind() == ErrorKind::out_of_memory && count > 1) {
        count = divide_up(count, 2);
      } else {
        throw Error(*failure);
      }
    } else if (count > 1) {
      count = divide_up(count, 2);
    } else {
      fail(ErrorKind::too_large, "the operator needs ", launches.bytes(),
           " bytes of workspace, and the context's is limited to ", max_bytes);
    }
  }
}

void StreamRunner::copy(std::span<const PixelCopy> copies) const {
  std::vector<PixelCopy> bands;
  for (const PixelCopy& each : copies) {
    add_bands(each, bands);
  }
  const size_t max_bands =
      std::max<size_t>(resources_->workspace.max_bytes() / 2 / sizeof(PixelCopy), 1);
  for (std::span<const PixelCopy> left = bands; !left.empty();) {
    const std::span<const PixelCopy> some = left.first(std::min(left.size(), max_bands));
    gpu::LaunchPlan launches(resources_->multiprocessors);
    launches.then([list = launches.table(some), some](gpu::Workspace workspace, Stream stream) {
      gpu::rearrange(workspace[list], some.size(), stream);
    });
    run(launches);
    left = left.subspan(some.size());
  }
}

void StreamRunner::run(const gpu::LaunchPlan& launches) const {
  if (launches.bytes() == 0) {
    launches.run(nullptr, stream_);
  } else if (workspace_) {
    launches.run(workspace_->scratch().take(detail::OwnScratch::Use::launches, launches.bytes(),
                                            resources_, capturing_),
                 stream_);
  } else {
    constexpr size_t kBytesOfOneLaunch = 32'000;
    u8* pinned =
        staging_ != nullptr && launches.table_bytes() > kBytesOfOneLaunch
            ? staging_->emplace_back(resources_->pinned.try_lease(launches.table_bytes())).get()
            : nullptr;
    resources_->workspace.run(launches.bytes(), stream_, stream_id_, [&](gpu::Workspace leased) {
      launches.run(leased.base, stream_, pinned);
    });
  }
}

}  // namespace pipeline
}  // namespace pixrush
