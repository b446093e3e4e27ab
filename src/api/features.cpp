#include <mutex>

#include "api/context_state.hpp"
#include "ops/features/corner_detector.hpp"
#include "ops/features/optical_flow.hpp"
#include "ops/features/update.hpp"
#include "pipeline/operate/operation.hpp"
#include "pixrush/tracker.hpp"

namespace pixrush {

Corners Context::corners(const ImageList& images, const CornerOptions& options,
                         const RunOptions& run) {
  const ops::features::CornerDetector detector(images, options);
  const auto count = static_cast<std::int64_t>(images.size());
  pipeline::Operation operation(state().runtime, run);
  operation.read(images, "image", pipeline::Operation::Planes::allowed);
  operation.write({count, options.max_corners, 2}, DType::float32);
  operation.write({count}, DType::int32);
  const auto describe = [&](const ImageView& image, size_t /*index*/) {
    return ops::features::corners_work(image, options.max_corners);
  };
  std::vector<Tensor> made = operation.run(detector, describe).tensors;
  return {std::move(made[0]), std::move(made[1])};
}

Flow Context::track(const ImageList& before, const ImageList& after, const TensorView& points,
                    const TrackOptions& options, const RunOptions& run) {
  const ops::features::OpticalFlow optical_flow(before, after, points, options);
  const std::vector<std::int64_t> leading(points.shape.begin(), points.shape.end() - 1);
  pipeline::Operation operation(state().runtime, run);
  operation.read(before, "first image", pipeline::Operation::Planes::allowed);
  operation.read(after, "second image", pipeline::Operation::Planes::allowed);
  operation.read(points, "points");
  operation.write(points.shape, DType::float32);
  operation.write(leading, DType::uint8);
  operation.write(leading, DType::float32);
  const auto describe = [&](const ImageView& image, size_t /*index*/) {
    return ops::features::track_work(image, leading.back(), options);
  };
  std::vector<Tensor> made = operation.run(optical_flow, describe).tensors;
  return {std::move(made[0]), std::move(made[1]), std::move(made[2])};
}

std::vector<TrackedPoint> Tracks::to_vector(Stream stream) const {
  const auto all_ids = ids.to_vector<std::int64_t>(stream);
  const auto all_points = points.to_vector<float>(stream);
  std::vector<TrackedPoint> all;
  for (size_t i = 0; i < all_ids.size() && all_ids[i] >= 0; ++i) {
    all.push_back({all_ids[i], all_points[2 * i], all_points[2 * i + 1]});
  }
  return all;
}

class Tracker::State {
 public:
  State(Runtime runtime, const TrackerOptions& options)
      : runtime_(std::move(runtime)),
        settings_(options.corners, options.flow, options.max_residual) {
    runtime_.may_borrow_gpu = false;  // The tracker's state is in the context's own memory.
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (!runtime_.resources->process.is_current()) {
      leak(std::move(updated_));
      leak(std::move(runtime_));
    }
  }

  Tracks update(const ImageList& frame, const RunOptions& run) {
    const std::unique_lock lock = lock_or_fail();
    bool marks_stream = false;
    const ops::features::Update update(
        frame, settings_, [&](const ops::features::PyramidShape& shape, bool to_gpu) {
          const bool is_captured = to_gpu && gpu::driver::is_capturing(run.stream);
          marks_stream = to_gpu && !is_captured;
          return is_captured ? state_for_graph(shape) : state_on(shape, to_gpu, run.stream);
        });
    const auto max_corners = static_cast<std::int64_t>(settings_.corners.max_corners);
    // This starts CUDA, which pays over many frames.
    const gpu::DeviceScope scope(runtime_.resources->device);
    pipeline::Operation operation(runtime_, run);
    operation.keep_to_stream();
    operation.read(frame, "frame", pipeline::Operation::Planes::allowed);
    operation.write({max_corners}, DType::int64);
    operation.write({max_corners, 2}, DType::float32);
    operation.write({1}, DType::int32);
    // Finding new points takes either engine longer than following the old.
    const auto describe = [&](const ImageView& image, size_t /*index*/) {
      return ops::features::corners_work(image, static_cast<int>(max_corners));
    };
    std::vector<Tensor> made = operation.run(update, describe).tensors;
    has_frame_ = true;
    if (marks_stream) {
      updated_->record(run.stream);
    }
    return {std::move(made[0]), std::move(made[1]), std::move(made[2])};
  }

  void reset() {
    const std::unique_lock lock = lock_or_fail();
    has_frame_ = false;
  }

 private:
  // Waiting for the other thread could deadlock, if that one polls under a lock of the caller's.
  std::unique_lock<std::mutex> lock_or_fail() {
    if (!runtime_.resources->process.is_current()) {
      runtime_.resources->fail_in_forked_child();
    }
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      fail(ErrorKind::invalid_argument, "another thread is using the tracker");
    }
    return lock;
  }

  // Allocates the bytes as an image, which can be copied between devices.
  [[nodiscard]] Image allocate(size_t bytes, Device device) const {
    constexpr int kRowBytes = 1024;
    ImageView view{nullptr, kRowBytes, static_cast<int>(divide_up(bytes, kRowBytes)), 1};
    const auto storage = std::make_shared<detail::Storage>(runtime_.resources, device,
                                                           view.packed_bytes(), gpu::Fence{});
    storage->share_across_streams();
    view.data = storage->data();
    return {{view, Mode::gray, 8, device, Engine::cpu, {}}, storage};
  }

  [[nodiscard]] bool continues(const ops::features::PyramidShape& shape) const {
    return has_frame_ && size_ == Size{shape.width, shape.height};
  }

  [[nodiscard]] ops::features::TrackerState current_state() const {
    return {ops::features::TrackSet::in(track_set_->data(), settings_.corners.max_corners),
            static_cast<u8*>(pyramid_->data()), has_frame_};
  }

  ops::features::TrackerState state_on(const ops::features::PyramidShape& shape, bool to_gpu,
                                       Stream stream) {
    const Device device = to_gpu ? Device::cuda(runtime_.resources->device) : Device::cpu();
    if (updated_) {
      updated_->stream_wait(stream);
    } else if (to_gpu) {
      updated_ = std::make_unique<gpu::Event>();
    }
    if (!track_set_) {
      const size_t bytes = ops::features::TrackSet::bytes_for(settings_.corners.max_corners);
      track_set_ = std::make_unique<Image>(allocate(bytes, device));
      clear(*track_set_, stream);
    }
    if (const Size size{shape.width, shape.height}; size != size_) {
      pyramid_ = std::make_unique<Image>(allocate(shape.bytes(), device));
      size_ = size;
      has_frame_ = false;
    }
    for (Image* part : {track_set_.get(), pyramid_.get()}) {
      if (part->device() != device) {
        *part = part->copy(device, stream);
        part->share_across_streams();
      }
    }
    return current_state();
  }

  void clear(const Image& bytes, Stream stream) {
    if (bytes.device().is_cuda()) {
      gpu::driver::clear(bytes.data(), bytes.view().packed_bytes(), stream);
      updated_->record(stream);
    } else {
      std::memset(bytes.data(), 0, bytes.view().packed_bytes());
    }
  }

  ops::features::TrackerState state_for_graph(const ops::features::PyramidShape& shape) {
    if (!continues(shape) || !track_set_->device().is_cuda() || !pyramid_->device().is_cuda()) {
      fail(ErrorKind::invalid_argument,
           "an update that is captured in a graph must follow one on the GPU with a frame of its "
           "size");
    }
    used_by_graphs_.insert(used_by_graphs_.end(), {*track_set_, *pyramid_});
    return current_state();
  }

  Runtime runtime_;
  ops::features::TrackerSettings settings_;
  std::mutex mutex_;
  std::unique_ptr<Image> track_set_;
  std::unique_ptr<Image> pyramid_;
  Size size_;
  bool has_frame_ = false;
  std::unique_ptr<gpu::Event> updated_;  // The next update may be on another stream.
  std::vector<Image> used_by_graphs_;    // A graph may still use memory that was replaced.
};

Tracker::Tracker(Context& context, const TrackerOptions& options)
    : state_(std::make_unique<State>(context.state().runtime, options)) {}
Tracker::Tracker(Tracker&& other) noexcept = default;
Tracker& Tracker::operator=(Tracker&& other) noexcept = default;
Tracker::~Tracker() = default;

Tracks Tracker::update(const ImageList& frame, const RunOptions& run) {
  return state_->update(frame, run);
}

void Tracker::reset() { state_->reset(); }

}  // namespace pixrush
