#include "support/shared_data.hpp"

#include <openssl/sha.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

namespace pixrush::test {
namespace {

std::filesystem::path data_folder() {
  const char* named = secure_getenv("PIXRUSH_DATA");
  return named != nullptr ? named : "../shared";
}

std::string sha256_of(const Image& image) {
  const Image host = image.copy(Device::cpu());
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(static_cast<const unsigned char*>(host.data()), host.view().packed_bytes(), digest.data());
  std::ostringstream text;
  for (const int byte : digest) {
    text << std::hex << std::setw(2) << std::setfill('0') << byte;
  }
  return text.str();
}

}  // namespace

void SharedData::SetUp() {
  if (!std::filesystem::exists(data_folder() / "corpus/expected.tsv")) {
    ASSERT_EQ(secure_getenv("CI"), nullptr) << "CI needs the test data in " << data_folder();
    GTEST_SKIP() << "the test data is not in " << data_folder() << "; set PIXRUSH_DATA";
  }
}

std::vector<ExpectedRow> SharedData::expectations(const std::string& folder) {
  std::ifstream table(data_folder() / folder / "expected.tsv");
  std::vector<ExpectedRow> rows;
  std::string line;
  std::getline(table, line);
  while (std::getline(table, line)) {
    std::istringstream fields(line);
    ExpectedRow& row = rows.emplace_back();
    std::string name;
    std::getline(fields, name, '\t');
    row.path = data_folder() / folder / name;
    // The row of a file that the reference rejects has no numbers.
    fields >> row.kind >> row.outcome >> row.width >> row.height >> row.channels >> row.bits >>
        row.sha256;
  }
  return rows;
}

testing::AssertionResult matches_row(const Batch& batch, size_t index,
                                     const ExpectedRow& expected) {
  if (!batch.ok(index)) {
    return testing::AssertionFailure() << batch.error(index).what();
  }
  const Image& image = batch[index];
  if (image.width() != expected.width || image.height() != expected.height ||
      image.channels() != expected.channels || image.bits() != expected.bits) {
    return testing::AssertionFailure() << expected.path << " has the wrong shape";
  }
  return testing::AssertionResult(sha256_of(image) == expected.sha256)
         << expected.path << " has the wrong samples";
}

}  // namespace pixrush::test
