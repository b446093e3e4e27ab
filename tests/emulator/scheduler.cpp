// Runs the threads of a grid as fibers. The driver's lock lets only one grid run at a time.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <iostream>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include "emulator/emulator.hpp"
#include "emulator/fiber.hpp"

namespace pixrush::emulator {

BuiltIns built_ins;

namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxThreads = 1024;
constexpr std::size_t kMaxSharedBytes = 48 << 10;

constexpr std::uint32_t kAddressesPerSlot = 1 << 20;

enum class State { ready, at_barrier, at_exchange, exited };

struct Thread {
  State state = State::ready;
  std::source_location site;
  std::uint32_t value = 0;

  [[nodiscard]] bool waits_with(const Thread& other) const {
    return state == other.state &&
           (state == State::exited ||
            (site.line() == other.site.line() && site.file_name() == other.site.file_name()));
  }
};

class Scheduler {
 public:
  void run_grid(unsigned blocks, unsigned threads, std::size_t shared_bytes,
                const std::function<void()>& kernel) {
    if (threads == 0 || threads > kMaxThreads || threads % kLanes != 0 ||
        shared_bytes > kMaxSharedBytes) {
      std::cerr << "emulator: cannot launch " << threads << " threads with " << shared_bytes
                << " shared bytes\n";
      std::abort();
    }
    ++counters().launches;
    kernel_ = &kernel;
    built_ins.grid_size.x = blocks;
    built_ins.block_size.x = threads;
    while (fibers_.size() < threads) {
      fibers_.emplace_back(body_);
    }
    random_.seed(settings().seed);
    std::vector<unsigned> order(blocks);
    for (const unsigned block : arrange(order)) {
      built_ins.block.x = block;
      dynamic_shared_ = std::vector(shared_bytes, settings().poison);
      shared_bytes_ = shared_bytes;
      run_block();
    }
  }

  bool barrier(bool vote, std::source_location site) {
    votes_ |= vote;
    wait(State::at_barrier, site);
    return last_votes_;
  }

  std::uint32_t exchange(std::uint32_t value, unsigned source, std::source_location site) {
    threads_.at(built_ins.thread.x).value = value;
    wait(State::at_exchange, site);
    return exchanged_.at(source);
  }

  std::uint32_t ballot(bool vote, std::source_location site) {
    exchange(vote ? 1U << built_ins.thread.x % kLanes : 0, 0, site);
    return std::reduce(exchanged_.begin(), exchanged_.end());
  }

  std::uint32_t shared_address(void* memory) {
    const auto slot = std::ranges::find(addressed_, memory) - addressed_.begin();
    if (slot == std::ssize(addressed_)) {
      addressed_.push_back(memory);
    }
    return static_cast<std::uint32_t>(slot) * kAddressesPerSlot;
  }

  void* shared_pointer(std::uint32_t address) {
    return static_cast<char*>(addressed_.at(address / kAddressesPerSlot)) +
           address % kAddressesPerSlot;
  }

  void add_shared_bytes(std::size_t bytes) {
    shared_bytes_ += bytes;
    if (shared_bytes_ > kMaxSharedBytes) {
      std::cerr << "emulator: a block uses " << shared_bytes_ << " shared bytes\n";
      std::abort();
    }
  }

  void* dynamic_shared() { return dynamic_shared_.data(); }
  [[nodiscard]] std::uint64_t block_serial() const { return block_serial_; }

 private:
  std::span<unsigned> arrange(std::span<unsigned> order) {
    std::iota(order.begin(), order.end(), 0U);
    if (settings().order == Order::reversed) {
      std::ranges::reverse(order);
    }
    // std::shuffle is not used, since its result for a seed differs between libraries.
    for (std::size_t left = order.size(); settings().order == Order::shuffled && left > 1; --left) {
      std::swap(order[left - 1], order[random_() % left]);
    }
    return order;
  }

  void wait(State state, std::source_location site) {
    Thread& thread = threads_.at(built_ins.thread.x);
    thread.state = state;
    thread.site = site;
    fibers_[built_ins.thread.x].pause();
  }

  void run_block() {
    ++block_serial_;
    addressed_.clear();
    const unsigned size = built_ins.block_size.x;
    std::size_t barriers = 0;
    do {
      counters().max_barriers = std::max(counters().max_barriers, barriers++);
      last_votes_ = std::exchange(votes_, false);
      std::array<unsigned, kMaxThreads / kLanes> order{};
      for (const unsigned warp : arrange(std::span(order).first(size / kLanes))) {
        run_warp(warp * kLanes);
      }
      require_convergence(0, size);
    } while (threads_[0].state != State::exited);
  }

  // Runs a warp up to the next barrier. Switching warps at a shuffle would make every shuffle a
  // barrier for the block, and hide a missing barrier.
  void run_warp(unsigned first) {
    std::array<unsigned, kLanes> order{};
    arrange(order);
    do {
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        exchanged_.at(lane) = threads_.at(first + lane).value;
      }
      for (const unsigned lane : order) {
        built_ins.thread.x = first + lane;
        fibers_[first + lane].resume();
      }
      require_convergence(first, kLanes);
    } while (threads_.at(first).state == State::at_exchange);
  }

  void require_convergence(unsigned first, unsigned count) const {
    for (unsigned other = first + 1; other < first + count; ++other) {
      if (threads_.at(other).waits_with(threads_.at(first))) {
        continue;
      }
      std::cerr << "emulator: the threads of block " << built_ins.block.x
                << " do not all reach the same barrier\n";
      for (const unsigned index : {first, other}) {
        const Thread& thread = threads_.at(index);
        std::cerr << "  thread " << index
                  << (thread.state == State::exited ? " has exited, after " : " is at ")
                  << thread.site.file_name() << ':' << thread.site.line() << '\n';
      }
      std::abort();
    }
  }

  std::array<Thread, kMaxThreads> threads_;
  std::array<std::uint32_t, kLanes> exchanged_{};
  bool votes_ = false;
  bool last_votes_ = false;
  std::uint64_t block_serial_ = 0;
  std::minstd_rand random_;
  std::vector<std::uint8_t> dynamic_shared_;
  // The size of the dynamic shared memory and of the shared variables that the block has used.
  std::size_t shared_bytes_ = 0;
  std::vector<void*> addressed_;
  const std::function<void()>* kernel_ = nullptr;
  std::function<void()> body_ = [this] {
    (*kernel_)();
    threads_.at(built_ins.thread.x).state = State::exited;
  };
  std::deque<Fiber> fibers_;
};

Scheduler& scheduler() {
  // The scheduler is never destroyed, since its fibers never end.
  static auto* const instance = new Scheduler;
  return *instance;
}

}  // namespace

Settings& settings() {
  static Settings instance;
  return instance;
}

Counters& counters() {
  static Counters instance;
  return instance;
}

void run_grid(unsigned blocks, unsigned threads, std::size_t dynamic_shared_bytes,
              const std::function<void()>& kernel) {
  scheduler().run_grid(blocks, threads, dynamic_shared_bytes, kernel);
}

bool barrier(bool vote, std::source_location site) { return scheduler().barrier(vote, site); }

std::uint32_t exchange(std::uint32_t value, unsigned source, std::source_location site) {
  return scheduler().exchange(value, source, site);
}

std::uint32_t ballot(bool vote, std::source_location site) {
  return scheduler().ballot(vote, site);
}

void* dynamic_shared_memory() { return scheduler().dynamic_shared(); }

std::uint32_t shared_address(void* memory) { return scheduler().shared_address(memory); }

void* shared_pointer(std::uint32_t address) { return scheduler().shared_pointer(address); }

void touch_shared(void* variable, std::size_t bytes, std::uint64_t& last_block) {
  if (std::exchange(last_block, scheduler().block_serial()) != scheduler().block_serial()) {
    scheduler().add_shared_bytes(bytes);
    std::memset(variable, settings().poison, bytes);
  }
}

}  // namespace pixrush::emulator
