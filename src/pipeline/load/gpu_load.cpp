#include "pipeline/load/gpu_load.hpp"

#include "core/views.hpp"
#include "pipeline/operate/stream_runner.hpp"

namespace pixrush::pipeline {
namespace {

class LoadJob final : public SubmitQueue::Job {
 public:
  LoadJob(const Runtime& runtime, std::span<Item* const> items, const Call& call,
          std::span<const ViewRound> views)
      : runtime_(&runtime), items_(items), call_(&call), views_(views) {}

  [[nodiscard]] bool admits(const Job& other) const override {
    const auto* job = dynamic_cast<const LoadJob*>(&other);
    return job != nullptr &&
           std::ranges::equal(views_, job->views_, [](const ViewRound& a, const ViewRound& b) {
             return ops::tensor::RowMaker::make_same_rows(*a.options, *b.options);
           });
  }

  void run(std::span<Job* const> batch, SubmitQueue::Events events, CancelToken& cancel) override {
    std::vector<Item*> items;
    for (const Job* job : batch) {
      std::ranges::copy(static_cast<const LoadJob*>(job)->items_, std::back_inserter(items));
    }
    CudaEngine cuda(*runtime_, *call_, {}, cancel);
    cuda.enqueue(items);
    const std::shared_ptr<gpu::OwnedStream> stream = runtime_->resources->streams.borrow();
    std::vector<gpu::Block> staging;
    try {
      cuda.precede(stream->get());
      for (const gpu::Event* event : events) {
        event->stream_wait(stream->get());
      }
      const StreamRunner runner(runtime_->resources, stream->get(), {}, &staging);
      for (size_t first = 0; first < views_.size();) {
        first = make_rows(batch, first, runner);
      }
      stream->record_done(wait_for(call_->order));
      stream->wait();
    } catch (...) {
      stream->drain_noexcept();
      throw;
    }
    cuda.finish();
  }

 private:
  // Consecutive views whose rows have one format share their launches. Returns the end of those
  // that begin at `first`.
  [[nodiscard]] size_t make_rows(std::span<Job* const> batch, size_t first,
                                 const StreamRunner& runner) const {
    const LoadOptions& options = *views_[first].options;
    std::vector<const ops::tensor::RowSpec*> specs;
    std::vector<ImageView> sources;
    std::vector<ImageView> tensors;
    size_t view = first;
    for (; view < views_.size() &&
           ops::tensor::RowMaker::make_same_rows(options, *views_[view].options);
         ++view) {
      for (const Job* job : batch) {
        const ViewRound& round = static_cast<const LoadJob*>(job)->views_[view];
        std::ranges::copy(round.specs, std::back_inserter(specs));
        std::ranges::copy(round.sources, std::back_inserter(sources));
        tensors.push_back(as_bytes(round.place_rows(), "the result"));
      }
    }
    runner.run(ops::tensor::RowMaker(options, std::move(specs)), {sources, {}, {}, tensors});
    return view;
  }

  const Runtime* runtime_;
  std::span<Item* const> items_;
  const Call* call_;
  std::span<const ViewRound> views_;
};

}  // namespace

void load_on_gpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                 std::span<const ViewRound> views, const gpu::Fence& fence, CancelToken& cancel) {
  LoadJob job(runtime, items, call, views);
  if (is_mergeable(items, call)) {
    runtime.submit_queue->submit(job, fence);
  } else {
    job.run_alone(fence, cancel);
  }
}

}  // namespace pixrush::pipeline
