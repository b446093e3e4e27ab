#include <array>

#include "core/fail.hpp"
#include "emulator/emulator.hpp"
#include "support/platform.hpp"

namespace pixrush::test {

// An emulated stream runs only when something waits for it, so it needs no delay.
void stall(Stream /*stream*/) {}

std::function<void()> capture(Stream stream, const std::function<void()>& enqueue) {
  emulator::Graph graph;
  emulator::begin_capture(stream, graph);
  const std::optional<Error> failure = failure_of(enqueue);
  const bool is_valid = emulator::end_capture();
  if (failure) {
    throw Error(*failure);
  }
  if (!is_valid) {
    fail(ErrorKind::device, "cannot end a capture that was invalidated");
  }
  return [graph, stream] {
    for (const std::function<void()>& work : graph) {
      emulator::enqueue(stream, work);
    }
  };
}

void vary_schedule(unsigned seed) {
  using enum emulator::Order;
  constexpr std::array kOrders = {forward, reversed, shuffled, shuffled};
  constexpr std::array<std::uint8_t, 3> kPoisons = {0xA5, 0x00, 0xFF};
  emulator::settings().order = kOrders.at(seed % kOrders.size());
  emulator::settings().poison = kPoisons.at(seed % kPoisons.size());
  emulator::settings().seed = seed + 1;
}

int thoroughness() { return 1; }

bool is_emulated() { return true; }

}  // namespace pixrush::test
