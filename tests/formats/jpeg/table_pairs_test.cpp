// Tests which scans of a batch share their Huffman tables on the GPU.
#include "formats/jpeg/decode/table_pairs.hpp"

#include <gmock/gmock.h>

#include "support/jpeg_files.hpp"
#include "support/platform.hpp"

namespace pixrush::test {
namespace {

using testing::ElementsAre;

// Returns the first pair of each header's first scan.
std::vector<u32> first_pairs(const std::vector<jpeg::Header>& headers) {
  jpeg::TablePairs pairs;
  std::vector<u32> first;
  for (const jpeg::Header& header : headers) {
    jpeg::Scan scan{};
    pairs.add(header, header.scans.at(0), scan);
    first.push_back(scan.first_pair);
  }
  return first;
}

TEST(SharedHuffmanTables, AreThoseOfConsecutiveFilesWithEqualTables) {
  const std::vector files = {make_jpeg({}),
                             make_jpeg({.width = 30, .sampling = {{1, 1}}, .quality = 40}),
                             make_jpeg({.tables = HuffmanTables::optimized}),
                             make_jpeg({.tables = HuffmanTables::optimized, .seed = 2}),
                             make_jpeg({.space = jpeg::ColorSpace::gray}),
                             make_jpeg({.space = jpeg::ColorSpace::gray, .seed = 3}),
                             make_jpeg({.seed = 4})};
  std::vector<jpeg::Header> headers;
  headers.reserve(files.size());
  for (const File& file : files) {
    headers.push_back(jpeg::parse(file, {}));
  }
  EXPECT_THAT(first_pairs(headers), ElementsAre(0, 0, 2, 4, 6, 6, 7));

  Context context;
  const Batch reference = context.decode(sources_of(files), {.engine = Engine::cpu});
  const Batch batch = context.decode(sources_of(files), {.engine = Engine::cuda});
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_TRUE(has_pixels(batch, i, pixels_of(reference[i]))) << i;
  }
}

TEST(SharedHuffmanTables, MustHaveTheSameMeaningToo) {
  const File file = make_jpeg({.space = jpeg::ColorSpace::gray});
  std::vector headers(5, jpeg::parse(file, {}));
  headers[1].stored.bits = 12;
  for (const size_t i : {2, 3, 4}) {
    headers[i].scans[0].coding = jpeg::Coding::ac_first;
  }
  headers[4].scans[0].band = {1, 5, 0};
  EXPECT_THAT(first_pairs(headers), ElementsAre(0, 1, 2, 2, 3));
}

}  // namespace
}  // namespace pixrush::test
