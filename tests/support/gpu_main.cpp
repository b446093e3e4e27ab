#include <gtest/gtest.h>

#include <iostream>

#include "pixrush/device.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;  // CTest's SKIP_RETURN_CODE.
  testing::InitGoogleTest(&argc, argv);
  const pixrush::GpuCensus census = pixrush::find_gpus();
  if (census.count == 0) {
    std::cout << "Skipped, since "
              << (census.problem.empty() ? "this machine has no NVIDIA GPU" : census.problem)
              << '\n';
    return kSkipped;
  }
  return RUN_ALL_TESTS();
}
