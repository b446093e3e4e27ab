#include "pipeline/load/gpu_load.hpp"

#include "core/views.hpp"
#include "pipeline/operate/stream_runner.hpp"

namespace pixrush::pipeline {
namespace {

class LoadJob final : public SubmitQueue::Job {
 public:
  LoadJob(const Runtime& runtime, std::span<Item* const> items, const Call& call,
          const Resizing& resizing)
      : runtime_(&runtime), items_(items), call_(&call), resizing_(&resizing) {}

  [[nodiscard]] bool admits(const Job& other) const override {
    const auto* job = dynamic_cast<const LoadJob*>(&other);
    return job != nullptr && ops::resize::TensorResizer::make_same_rows(*resizing_->options,
                                                                        *job->resizing_->options);
  }

  void run(std::span<Job* const> batch, SubmitQueue::Events events, CancelToken& cancel) override {
    std::vector<Item*> items;
    std::vector<std::optional<ops::resize::ResizeSpec>> specs;
    std::vector<bool> flips;
    std::vector<ImageView> sources;
    std::vector<ImageView> tensors;
    for (const Job* each : batch) {
      const auto& job = static_cast<const LoadJob&>(*each);
      std::ranges::copy(job.items_, std::back_inserter(items));
      std::ranges::copy(job.resizing_->sources, std::back_inserter(sources));
      tensors.push_back(as_bytes(job.resizing_->rows, "the result"));
      std::ranges::copy(job.resizing_->specs, std::back_inserter(specs));
      std::ranges::copy(job.resizing_->flips, std::back_inserter(flips));
    }

    CudaEngine cuda(*runtime_, *call_, {}, cancel);
    cuda.enqueue(items);
    const ops::resize::TensorResizer resizer(*resizing_->options, std::move(specs), flips);
    const std::shared_ptr<gpu::OwnedStream> stream = runtime_->resources->streams.borrow();
    try {
      cuda.precede(stream->get());
      for (const gpu::Event* event : events) {
        event->stream_wait(stream->get());
      }
      StreamRunner(runtime_->resources, stream->get(), {}).run(resizer, {sources, {}, {}, tensors});
      stream->record_done(wait_for(call_->order));
      stream->wait();
    } catch (...) {
      stream->drain_noexcept();
      throw;
    }
    cuda.finish();
  }

 private:
  const Runtime* runtime_;
  std::span<Item* const> items_;
  const Call* call_;
  const Resizing* resizing_;
};

}  // namespace

void load_on_gpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                 const Resizing& resizing, const gpu::Fence& fence, CancelToken& cancel) {
  LoadJob job(runtime, items, call, resizing);
  if (is_mergeable(items, call)) {
    runtime.submit_queue->submit(job, fence);
  } else {
    job.run_alone(fence, cancel);
  }
}

}  // namespace pixrush::pipeline
