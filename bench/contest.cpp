#include "bench/contest.hpp"

#include <array>

#include "gpu/pool.hpp"
#include "gpu/stream.hpp"

namespace pixrush::bench {
namespace {

class Repeater : public Contender {
 public:
  Repeater(std::string setup, Enqueue enqueue)
      : setup_(std::move(setup)), enqueue_(std::move(enqueue)) {}

  size_t run(const std::atomic<bool>& stop) override {
    // The host sleeps through the oldest round, while the others keep the GPU busy.
    constexpr size_t kCallsInARound = 16;
    std::array<gpu::Event, 4> rounds;
    const size_t first = turn_;
    for (size_t round = 0; round == 0 || !stop; ++round) {
      gpu::Event& done = rounds.at(round % rounds.size());
      done.wait();
      for (size_t call = 0; call < kCallsInARound; ++call) {
        enqueue_(turn_++, lane_.stream());
      }
      done.record(lane_.stream());
    }
    lane_.drain();
    return turn_ - first;
  }
  [[nodiscard]] std::string setup() const override { return setup_; }

 private:
  std::string setup_;
  gpu::Lane lane_;
  Enqueue enqueue_;
  size_t turn_ = 0;
};

class Copier : public Contender {
 public:
  size_t run(const std::atomic<bool>& stop) override {
    return copies_.run(stop) * 2 * kRotationBytes;
  }
  [[nodiscard]] std::string setup() const override { return copies_.setup(); }

 private:
  gpu::Allocation memory_ = gpu::allocate(gpu::MemoryKind::device, 2 * kRotationBytes);
  Repeater copies_{"cudaMemcpyAsync", [this](size_t /*turn*/, Stream stream) {
                     const gpu::Copy copy{memory_.get() + kRotationBytes, memory_.get(),
                                          kRotationBytes};
                     gpu::driver::copy({&copy, 1}, stream);
                   }};
};

}  // namespace

std::unique_ptr<Contender> make_repeater(std::string setup, Enqueue enqueue) {
  return std::make_unique<Repeater>(std::move(setup), std::move(enqueue));
}

std::unique_ptr<Contender> make_copier() { return std::make_unique<Copier>(); }

}  // namespace pixrush::bench
