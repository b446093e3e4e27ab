#include <algorithm>
#include <deque>

#include "bench/contender.hpp"
#include "core/fail.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::bench {
namespace {

// Each call in flight works on a thread of its own, so the CPU engine gets fewer helpers, and as
// many threads in all as its rival.
ContextOptions options_for(Engine engine, size_t in_flight) {
  if (engine == Engine::cpu) {
    return {.device = Device::cpu(),
            .threads = available_cores() + 1 - static_cast<int>(in_flight)};
  }
  return {.device = Device::cuda()};
}

class Pixrush : public Contender {
 public:
  Pixrush(const Workload& workload, Engine engine, size_t in_flight)
      : workload_(&workload),
        in_flight_(in_flight),
        context_(options_for(engine, in_flight)),
        options_{.orient = false, .engine = engine} {
    const Batch batch = context_.decode(workload.batch(0), options_);
    workspace_bytes_ = context_.memory_use().workspace_bytes;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!std::ranges::equal(samples_of(batch[i].copy(Device::cpu())),
                              samples_of(workload.reference(0, i)))) {
        fail(ErrorKind::device, "image ", i, " differs from the CPU engine's");
      }
      on_cpu_ += batch[i].engine() == Engine::cpu ? 1 : 0;
    }
  }

  size_t run(const std::atomic<bool>& stop) override {
    size_t images = 0;
    std::deque<Pending<Batch>> pending;
    for (size_t number = 0; number == 0 || !stop; ++number) {
      if (in_flight_ == 1) {
        images += count(context_.decode(workload_->batch(number), options_));
        continue;
      }
      if (pending.size() == in_flight_) {
        images += count(pending.front().get());
        pending.pop_front();
      }
      pending.push_back(context_.submit_decode(workload_->batch(number), options_));
    }
    for (Pending<Batch>& batch : pending) {
      images += count(batch.get());
    }
    return images;
  }

  [[nodiscard]] std::string setup() const override {
    if (options_.engine == Engine::cpu) {
      return concat("cpu engine, in flight: ", in_flight_,
                    ", threads: ", context_.threads() + in_flight_ - 1);
    }
    const std::string mix =
        on_cpu_ > 0 ? concat(", ", on_cpu_, " of ", workload_->batch_size(), " on the CPU") : "";
    return concat(to_string(options_.engine), " engine, in flight: ", in_flight_, mix);
  }

  [[nodiscard]] std::optional<size_t> workspace_bytes() const override {
    return context_.device().is_cuda() ? std::optional(workspace_bytes_) : std::nullopt;
  }

 private:
  static size_t count(const Batch& batch) {
    if (!batch.errors().empty()) {
      throw Error(batch.errors().front());
    }
    return batch.size();
  }

  const Workload* workload_;
  size_t in_flight_;
  Context context_;
  DecodeOptions options_;
  size_t on_cpu_ = 0;
  size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Contender> make_pixrush(const Workload& workload, Engine engine, size_t in_flight) {
  return std::make_unique<Pixrush>(workload, engine, in_flight);
}

}  // namespace pixrush::bench
