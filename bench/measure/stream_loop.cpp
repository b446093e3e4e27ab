#include "bench/measure/stream_loop.hpp"

#include <array>

#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

namespace pixrush::bench {
namespace {

class StreamLoop : public Implementation {
 public:
  StreamLoop(std::string setup, Enqueue enqueue)
      : setup_(std::move(setup)), enqueue_(std::move(enqueue)) {}

  size_t run(const std::atomic<bool>& stop) override {
    // The host sleeps until the oldest round is done, while the later rounds keep the GPU busy.
    constexpr size_t kCallsPerRound = 16;
    std::array<gpu::Event, 4> rounds;
    const size_t first = iteration_;
    for (size_t round = 0; round == 0 || !stop; ++round) {
      gpu::Event& done = rounds.at(round % rounds.size());
      done.wait();
      for (size_t call = 0; call < kCallsPerRound; ++call) {
        enqueue_(iteration_++, stream_.get());
      }
      done.record(stream_.get());
    }
    stream_.drain();
    return iteration_ - first;
  }
  [[nodiscard]] std::string setup() const override { return setup_; }

 private:
  std::string setup_;
  gpu::OwnedStream stream_;
  Enqueue enqueue_;
  size_t iteration_ = 0;
};

class CopyLoop : public Implementation {
 public:
  CopyLoop(MemoryKind to, MemoryKind from, size_t bytes)
      : bytes_(bytes), to_(gpu::allocate(to, bytes)), from_(gpu::allocate(from, bytes)) {}

  size_t run(const std::atomic<bool>& stop) override { return copies_.run(stop) * bytes_; }
  [[nodiscard]] std::string setup() const override { return copies_.setup(); }

 private:
  size_t bytes_;
  gpu::Allocation to_;
  gpu::Allocation from_;
  StreamLoop copies_{"cudaMemcpyAsync", [this](size_t /*iteration*/, Stream stream) {
                       const gpu::Copy copy{to_.get(), from_.get(), bytes_};
                       gpu::driver::copy({&copy, 1}, stream);
                     }};
};

}  // namespace

std::unique_ptr<Implementation> make_stream_loop(std::string setup, Enqueue enqueue) {
  return std::make_unique<StreamLoop>(std::move(setup), std::move(enqueue));
}

std::unique_ptr<Implementation> make_copy_loop(MemoryKind to, MemoryKind from, size_t bytes) {
  return std::make_unique<CopyLoop>(to, from, bytes);
}

}  // namespace pixrush::bench
