#include <algorithm>
#include <deque>

#include "bench/codecs/implementations.hpp"
#include "core/fail.hpp"
#include "core/thread_pool.hpp"

namespace pixrush::bench {
namespace {

// Each call in flight has its own thread. The CPU engine's pool is made smaller to match, so that
// it has as many threads in total as its rival.
ContextOptions context_options(Engine engine, size_t in_flight) {
  if (engine == Engine::cpu) {
    return {.device = Device::cpu(),
            .threads = available_cores() + 1 - static_cast<int>(in_flight)};
  }
  return {.device = Device::cuda()};
}

template <class T>
size_t checked_size(const pixrush::Results<T>& results) {
  if (!results.errors().empty()) {
    throw Error(results.errors().front());
  }
  return results.size();
}

// Calls the codec on one batch after another until `stop` is set, and returns the number of images.
template <class Call, class Submit>
size_t keep_in_flight(const std::atomic<bool>& stop, size_t in_flight, const Call& call,
                      const Submit& submit) {
  size_t images = 0;
  std::deque<decltype(submit(0))> pending;
  for (size_t batch_index = 0; batch_index == 0 || !stop; ++batch_index) {
    if (in_flight == 1) {
      images += checked_size(call(batch_index));
      continue;
    }
    if (pending.size() == in_flight) {
      images += checked_size(pending.front().get());
      pending.pop_front();
    }
    pending.push_back(submit(batch_index));
  }
  for (auto& results : pending) {
    images += checked_size(results.get());
  }
  return images;
}

class PixrushDecoder : public Implementation {
 public:
  PixrushDecoder(const DecodeWorkload& workload, Engine engine, size_t in_flight)
      : workload_(&workload),
        in_flight_(in_flight),
        context_(context_options(engine, in_flight)),
        options_{.mode = workload.mode(),
                 .dtype = dtype_for(workload.mode()),
                 .orient = false,
                 .engine = engine} {
    const Batch batch = context_.decode(workload.batch(0), options_);
    workspace_bytes_ = context_.memory_use().workspace_bytes;
    for (size_t i = 0; i < batch.size(); ++i) {
      if (!std::ranges::equal(samples_of(batch[i].copy(Device::cpu())),
                              samples_of(workload.reference(0, i)))) {
        fail(ErrorKind::device, "image ", i, " differs from the CPU engine's");
      }
      num_on_cpu_ += batch[i].engine() == Engine::cpu ? 1 : 0;
    }
  }

  size_t run(const std::atomic<bool>& stop) override {
    return keep_in_flight(
        stop, in_flight_,
        [this](size_t batch_index) {
          return context_.decode(workload_->batch(batch_index), options_);
        },
        [this](size_t batch_index) {
          return context_.submit_decode(workload_->batch(batch_index), options_);
        });
  }

  [[nodiscard]] std::string setup() const override {
    if (options_.engine == Engine::cpu) {
      return concat("cpu engine, in flight: ", in_flight_,
                    ", threads: ", context_.threads() + in_flight_ - 1);
    }
    const std::string mix =
        num_on_cpu_ > 0 ? concat(", ", num_on_cpu_, " of ", workload_->batch_size(), " on the CPU")
                        : "";
    return concat(to_string(options_.engine), " engine, in flight: ", in_flight_, mix);
  }

  [[nodiscard]] std::optional<size_t> workspace_bytes() const override {
    return context_.device().is_cuda() ? std::optional(workspace_bytes_) : std::nullopt;
  }

 private:
  const DecodeWorkload* workload_;
  size_t in_flight_;
  Context context_;
  DecodeOptions options_;
  size_t num_on_cpu_ = 0;
  size_t workspace_bytes_ = 0;
};

class PixrushEncoder : public Implementation {
 public:
  PixrushEncoder(const EncodeWorkload& workload, size_t in_flight)
      : workload_(&workload), in_flight_(in_flight), options_(workload.options()) {
    options_.engine = Engine::cuda;
    const EncodedBatch files = context_.encode(workload.batch(0), workload.format(), options_);
    workspace_bytes_ = context_.memory_use().workspace_bytes;
    workload.check_first_batch(files);
  }

  size_t run(const std::atomic<bool>& stop) override {
    return keep_in_flight(
        stop, in_flight_,
        [this](size_t batch_index) {
          return context_.encode(workload_->batch(batch_index), workload_->format(), options_);
        },
        [this](size_t batch_index) {
          return context_.submit_encode(workload_->batch(batch_index), workload_->format(),
                                        options_);
        });
  }

  [[nodiscard]] std::string setup() const override {
    return concat("cuda engine, in flight: ", in_flight_);
  }
  [[nodiscard]] std::optional<size_t> workspace_bytes() const override { return workspace_bytes_; }

 private:
  const EncodeWorkload* workload_;
  size_t in_flight_;
  Context context_{{.device = Device::cuda()}};
  EncodeOptions options_;
  size_t workspace_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Implementation> make_pixrush_encoder(const EncodeWorkload& workload,
                                                     size_t in_flight) {
  return std::make_unique<PixrushEncoder>(workload, in_flight);
}

std::unique_ptr<Implementation> make_pixrush_decoder(const DecodeWorkload& workload, Engine engine,
                                                     size_t in_flight) {
  return std::make_unique<PixrushDecoder>(workload, engine, in_flight);
}

}  // namespace pixrush::bench
