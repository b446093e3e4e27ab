// The inflate kernels on their own, with zlib streams that belong to no image format.
#include <gtest/gtest.h>
#include <zlib.h>

#include <string>

#include "deflate/plan.hpp"
#include "gpu/memory/resources.hpp"
#include "support/pixels.hpp"
#include "support/random.hpp"

namespace pixrush::test {
namespace {

using flate::BlockType;
using flate::Report;

struct ZlibCase {
  File plain;
  File stream;
};

// Returns a list of numbers as text, compressed so that the first block has the given type.
ZlibCase compressed_text(size_t bytes, BlockType type) {
  Random random(bytes);
  std::string text;
  while (text.size() < bytes) {
    text += std::to_string(random.between(0, 300) * 977) + (random.one_in(9) ? "\n" : ", ");
  }
  ZlibCase made{File(text.begin(), text.end()), File(2 * bytes + 64)};
  made.plain.resize(bytes);
  z_stream zlib{};
  deflateInit2(&zlib, type == BlockType::stored ? 0 : 6, Z_DEFLATED, MAX_WBITS, 8,
               type == BlockType::fixed ? Z_FIXED : Z_DEFAULT_STRATEGY);
  zlib.next_in = made.plain.data();
  zlib.avail_in = bytes;
  zlib.next_out = made.stream.data();
  zlib.avail_out = made.stream.size();
  EXPECT_EQ(deflate(&zlib, Z_FINISH), Z_STREAM_END);
  made.stream.resize(zlib.total_out);
  deflateEnd(&zlib);
  EXPECT_EQ(static_cast<BlockType>(made.stream[2] >> 1 & 3), type);
  return made;
}

struct Inflated {
  Report report;
  File bytes;
};

// Inflates the streams in one batch, each to the size of its plain text.
std::vector<Inflated> inflate_on_gpu(std::vector<ZlibCase> cases) {
  gpu::Resources resources(0, 64 * kMiB, 0);
  gpu::Layout layout;
  std::vector<flate::Input> inputs;
  for (ZlibCase& each : cases) {
    const size_t bytes = each.stream.size();
    each.stream.resize(round_up(bytes + flate::kStreamPaddingBytes, 16));
    inputs.push_back({layout.reserve<u8>(each.stream.size()), bytes, each.plain.size()});
  }
  flate::InflatePlan plan(inputs, layout);
  plan.reserve_zeroed(layout, 0);
  gpu::Upload upload;
  size_t end = layout.bytes();
  plan.append_to(upload, end);
  layout.reserve<u8>(end - layout.bytes());

  TaskGroup task_group(resources.helpers);
  CancelToken cancel;
  upload.stage(resources.pinned, task_group).finish(cancel);
  std::vector<Inflated> results(cases.size());
  gpu::InFlightWork work(resources);
  work.start(layout.bytes(), [&](gpu::Workspace workspace, Stream stream) {
    std::vector<gpu::Copy> uploads;
    std::vector<gpu::Copy> downloads;
    for (size_t i = 0; i < cases.size(); ++i) {
      File& bytes = results[i].bytes;
      bytes.resize(cases[i].plain.size());
      uploads.push_back(
          {workspace[inputs[i].data], cases[i].stream.data(), cases[i].stream.size()});
      downloads.push_back({bytes.data(), workspace[plan.info(i).inflated], bytes.size()});
      downloads.push_back({&results[i].report, workspace[plan.reports()] + i, sizeof(Report)});
    }
    layout.guard(workspace);
    upload.enqueue(workspace, stream);
    gpu::driver::copy(uploads, stream);
    plan.clear(workspace, stream);
    plan.launch(stream);
    gpu::driver::copy(downloads, stream);
  });
  work.synchronize();
  return results;
}

TEST(Inflate, GivesTheBytesOfEveryBlockTypeInOneBatch) {
  // The last stream is long enough to be cut into segments.
  const std::vector<ZlibCase> cases = {
      compressed_text(70'000, BlockType::stored), compressed_text(1, BlockType::fixed),
      compressed_text(50'000, BlockType::fixed), compressed_text(4096, BlockType::dynamic),
      compressed_text(900'000, BlockType::dynamic)};
  const std::vector<Inflated> results = inflate_on_gpu(cases);
  for (size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(i);
    EXPECT_EQ(results[i].report.flags, 0);
    EXPECT_EQ(results[i].report.end_byte, cases[i].stream.size());
    EXPECT_TRUE(results[i].bytes == cases[i].plain);
  }
}

TEST(Inflate, ReportsDamageOnlyForTheStreamThatHasIt) {
  std::vector<ZlibCase> cases(7, compressed_text(20'000, BlockType::dynamic));
  cases[0].stream[0] ^= 1;
  cases[1].stream[2] |= 0b110;  // Block type 3 is reserved.
  cases[2].stream.resize(cases[2].stream.size() / 2);
  cases[3].stream.back() ^= 1;
  cases[4].plain.push_back(0);
  cases[5].plain.pop_back();
  const std::vector<Inflated> results = inflate_on_gpu(cases);
  EXPECT_EQ(results[0].report.flags, Report::kInvalidZlibHeader);
  EXPECT_EQ(results[1].report.flags, Report::kInvalidHeader);
  EXPECT_EQ(results[2].report.flags, Report::kDataEnds);
  EXPECT_EQ(results[3].report.flags, Report::kWrongAdler);
  EXPECT_EQ(results[4].report.flags, Report::kTooLittleData);
  EXPECT_EQ(results[5].report.flags, Report::kTooMuchData);
  EXPECT_TRUE(results[5].bytes == cases[5].plain);
  EXPECT_EQ(results[6].report.flags, 0);
  EXPECT_TRUE(results[6].bytes == cases[6].plain);
}

}  // namespace
}  // namespace pixrush::test
