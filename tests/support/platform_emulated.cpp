#include <array>

#include "emulator/emulator.hpp"
#include "support/platform.hpp"

namespace pixrush::test {

// An emulated stream runs only when something waits for it, so it is always as slow as can be.
void stall(Stream /*stream*/) {}

void vary_schedule(unsigned seed) {
  using enum emulator::Order;
  constexpr std::array kOrders = {forward, reversed, shuffled, shuffled};
  constexpr std::array<std::uint8_t, 3> kPoisons = {0xA5, 0x00, 0xFF};
  emulator::settings().order = kOrders.at(seed % kOrders.size());
  emulator::settings().poison = kPoisons.at(seed % kPoisons.size());
  emulator::settings().seed = seed + 1;
}

int thoroughness() { return 1; }

}  // namespace pixrush::test
