// The decoders, encoders and uploaders that are timed. Each checks its own results as it is made,
// and throws if they are wrong or it refuses the work.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/workload.hpp"

namespace pixrush::bench {

class Contender {
 public:
  Contender() = default;
  Contender(const Contender&) = delete;
  Contender& operator=(const Contender&) = delete;
  virtual ~Contender() = default;

  // Works until `stop` is set, completes what is in flight, and returns the number of images.
  virtual size_t run(const std::atomic<bool>& stop) = 0;
  // How it is configured, in words.
  [[nodiscard]] virtual std::string setup() const = 0;
  // What a new context holds on the GPU, beyond the outputs, after one batch.
  [[nodiscard]] virtual std::optional<size_t> workspace_bytes() const { return std::nullopt; }
};

// From one calling thread. On the CPU engine the pixels stay on the host.
std::unique_ptr<Contender> make_pixrush(const Workload& workload, Engine engine, size_t in_flight);

std::unique_ptr<Contender> make_libjpeg(const Workload& workload, int threads);
// For batches of one.
std::unique_ptr<Contender> make_libjpeg3(const Workload& workload);

enum class NvjpegBackEnd { hardware, cuda, lossless };
std::unique_ptr<Contender> make_nvjpeg(const Workload& workload, NvjpegBackEnd back_end,
                                       int threads);
std::unique_ptr<Contender> make_nvjpeg_decoupled(const Workload& workload, int threads);

std::unique_ptr<Contender> make_pixrush_encoder(const EncodeWorkload& workload, size_t in_flight);
using MakeOnThreads = std::function<std::unique_ptr<Contender>(int threads)>;
// Only one of the contenders that it makes may run at a time.
MakeOnThreads nvjpeg_encoders(const EncodeWorkload& workload);

// With libjpeg-turbo alone, to RGB and back a few rows at a time, so that they stay in the cache.
std::vector<u8> recode(Bytes file, int quality);

// Each uploads lists of this many small grey images.
constexpr size_t kSmallImages = 200;
std::unique_ptr<Contender> make_one_upload();
std::unique_ptr<Contender> make_one_by_one();

// Calls work(0) to work(threads - 1), each on a thread of its own, and sums what they return.
template <class Work>
size_t sum_over_threads(size_t threads, const Work& work) {
  std::vector<std::future<size_t>> counts;
  counts.reserve(threads);
  for (size_t thread = 0; thread < threads; ++thread) {
    counts.push_back(std::async(std::launch::async, work, thread));
  }
  size_t sum = 0;
  for (std::future<size_t>& count : counts) {
    sum += count.get();
  }
  return sum;
}

}  // namespace pixrush::bench
