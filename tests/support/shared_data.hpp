// The conformance corpus and the benchmark's sets, which are not in the repository.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush::test {

// A row of expected.tsv.
struct Listing {
  std::filesystem::path path;
  std::string kind;
  std::string verdict;
  int width = 0;
  int height = 0;
  int channels = 0;
  int bits = 0;
  std::string sha256;
};

// Skips its tests where the data is absent, and in CI fails them.
class SharedData : public testing::Test {
 protected:
  void SetUp() override;
  // The rows of "corpus" or "bench".
  static std::vector<Listing> expectations(const std::string& folder);
};

testing::AssertionResult meets(const Batch& batch, size_t index, const Listing& expected);

}  // namespace pixrush::test
