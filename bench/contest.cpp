#include "bench/contest.hpp"

#include <array>
#include <cstring>

#include "core/fail.hpp"
#include "gpu/driver/stream.hpp"
#include "gpu/memory/pool.hpp"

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
        enqueue_(turn_++, owned_stream_.get());
      }
      done.record(owned_stream_.get());
    }
    owned_stream_.drain();
    return turn_ - first;
  }
  [[nodiscard]] std::string setup() const override { return setup_; }

 private:
  std::string setup_;
  gpu::OwnedStream owned_stream_;
  Enqueue enqueue_;
  size_t turn_ = 0;
};

class Copier : public Contender {
 public:
  Copier(MemoryKind to, MemoryKind from, size_t bytes)
      : bytes_(bytes), to_(gpu::allocate(to, bytes)), from_(gpu::allocate(from, bytes)) {}

  size_t run(const std::atomic<bool>& stop) override { return copies_.run(stop) * bytes_; }
  [[nodiscard]] std::string setup() const override { return copies_.setup(); }

 private:
  size_t bytes_;
  gpu::Allocation to_;
  gpu::Allocation from_;
  Repeater copies_{"cudaMemcpyAsync", [this](size_t /*turn*/, Stream stream) {
                     const gpu::Copy copy{to_.get(), from_.get(), bytes_};
                     gpu::driver::copy({&copy, 1}, stream);
                   }};
};

}  // namespace

std::unique_ptr<Contender> make_repeater(std::string setup, Enqueue enqueue) {
  return std::make_unique<Repeater>(std::move(setup), std::move(enqueue));
}

void time_call(Contest& contest, const std::string& setup, std::vector<Canvas> pictures,
               const ImageCall& call, const OtherWay& other_way) {
  std::vector<ImageView> views;
  size_t bytes = 0;
  for (Canvas& picture : pictures) {
    views.push_back(picture.view());
    bytes += picture.samples.size();
  }
  Context context;
  Context on_cpu({.device = Device::cpu()});
  const Image expected = call(on_cpu, on_cpu.upload(views), {});
  const size_t result_bytes = expected.view().packed_bytes();
  bytes += result_bytes;

  std::vector<Batch> inputs;
  std::vector<Image> results;
  for (size_t held = 0; held < kRotationBytes || inputs.size() < 2; held += bytes) {
    results.push_back(call(context, inputs.emplace_back(context.upload(views)), {}));
    if (other_way) {
      const ImageView out = results.back().view();
      gpu::driver::clear(out.data, result_bytes, nullptr);
      other_way(inputs.back(), out, nullptr);
    }
    if (std::memcmp(results.back().copy(Device::cpu()).data(), expected.data(), result_bytes) !=
        0) {
      fail(ErrorKind::device, "the kernels' pixels differ from the CPU engine's");
    }
  }
  const auto repeater = make_repeater(setup, [&](size_t turn, Stream stream) {
    const size_t set = turn % inputs.size();
    if (other_way) {
      other_way(inputs[set], results[set].view(), stream);
    } else {
      call(context, inputs[set], {.stream = stream, .out = {results[set].view()}});
    }
  });
  contest.run_ours(*repeater, {.bytes = static_cast<double>(bytes)});
}

std::unique_ptr<Contender> make_copier(MemoryKind to, MemoryKind from, size_t bytes) {
  return std::make_unique<Copier>(to, from, bytes);
}

}  // namespace pixrush::bench
