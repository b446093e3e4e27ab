// The conformance corpus and the benchmark's sets, which are not in the repository.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "pixrush/image.hpp"

namespace pixrush::test {

// A row of expected.tsv.
struct ExpectedRow {
  std::filesystem::path path;
  std::string kind;
  std::string outcome;  // The column "verdict".
  int width = 0;
  int height = 0;
  int channels = 0;
  int bits = 0;
  std::string sha256;
};

// A fixture that skips its tests if the data is absent, or fails them in CI.
class SharedData : public testing::Test {
 protected:
  void SetUp() override;
  // Returns the rows for the folder "corpus" or "bench".
  static std::vector<ExpectedRow> expectations(const std::string& folder);
};

testing::AssertionResult matches_row(const Batch& batch, size_t index, const ExpectedRow& expected);

}  // namespace pixrush::test
