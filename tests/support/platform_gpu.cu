#include <cstdio>
#include <cstdlib>

#include "gpu/kernel.cuh"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

}  // namespace

void stall(Stream stream) { gpu::launch(spin, {1, gpu::kWarpSize}, stream, 200'000'000LL); }

void vary_schedule(unsigned /*seed*/) {}

// compute-sanitizer wants fewer.
int thoroughness() {
  const char* asked = std::getenv("PIXRUSH_THOROUGHNESS");
  return asked != nullptr ? std::atoi(asked) : 10;
}

}  // namespace pixrush::test
