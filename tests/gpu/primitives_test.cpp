// The building blocks of kernels.
#include <gmock/gmock.h>

#include <numeric>

#include "core/samples.hpp"
#include "support/buffer.hpp"
#include "support/kernels.hpp"
#include "support/platform.hpp"
#include "support/random.hpp"

namespace pixrush::test {
namespace {

class Primitives : public testing::Test {
 protected:
  template <class T>
  std::span<T> array(size_t count) {
    return {reinterpret_cast<T*>(memory_.data()), count};
  }

  Buffer memory_{gpu::MemoryKind::pinned, kMiB, 0};
  gpu::OwnedStream owned_stream_;
  Random random_{1};
};

TEST_F(Primitives, InstructionsEqualTheirPlainTwins) {
  const std::span<IntrinsicCase> cases = array<IntrinsicCase>(4096);
  for (IntrinsicCase& each : cases) {
    std::ranges::generate(each.in, [&] {
      return random_.one_in(2) ? random_.between(-300, 300) : static_cast<int>(random_.bits());
    });
  }
  cases[0] = {{0x04030201, 0x010000FF, -1000, 7}, {}, {}, {}, {}, {}, {}, {}};
  cases[1] = {{0x0002FFFF, 0x04030201, 10, 0}, {}, {}, {}, {}, {}, {}, {}};
  run_intrinsics(cases.data(), cases.size(), owned_stream_.get());
  owned_stream_.drain();
  EXPECT_EQ(cases[0].packed[0], 0x0700FFFF);
  EXPECT_EQ(cases[0].dotted[0], 255 + 4 - 1000);
  EXPECT_THAT(cases[1].paired[0],
              testing::ElementsAre(10 - 1 + 4, 10 - 3 + 8, 10 + 65535 + 4, 10 + 3 * 65535 + 8));
  EXPECT_EQ(cases[0].top_bits[0], 26);
  EXPECT_EQ(cases[0].picked[0], 1);
  EXPECT_THAT(cases[0].halves[0], testing::ElementsAre(0x01030300, 0x80FD0102, 0xFFFF0000));
  for (const IntrinsicCase& each : cases) {
    ASSERT_THAT(each.halves[0], testing::ElementsAreArray(each.halves[1]));
    ASSERT_EQ(each.low_bits[0], each.low_bits[1]);
    ASSERT_EQ(each.picked[0], each.picked[1]);
    ASSERT_EQ(each.top_bits[0], each.top_bits[1]);
    ASSERT_THAT(each.paired[0], testing::ElementsAreArray(each.paired[1]));
    ASSERT_EQ(each.packed[0], each.packed[1]);
    ASSERT_EQ(each.dotted[0], each.dotted[1]);
  }
}

// Entry `index` of what a lane holds of the product, where the words are numbers of these types.
template <class Left, class Right>
double product_entry(std::span<const LaneCase> streams, size_t owned_stream, size_t index) {
  constexpr size_t kEach = sizeof(u32) / sizeof(Left);
  const size_t column = owned_stream % 4 * 2 + index % 2;
  double sum = 0;
  for (size_t word = 0; word < 8; ++word) {
    const auto left = std::bit_cast<std::array<Left, kEach>>(
        streams[owned_stream / 4 * 4 + word % 4].left[word / 4 * 2 + index / 2]);
    const auto right =
        std::bit_cast<std::array<Right, kEach>>(streams[column * 4 + word % 4].right[word / 4]);
    for (size_t i = 0; i < kEach; ++i) {
      sum += double{to_float(left.at(i))} * to_float(right.at(i));
    }
  }
  return sum;
}

TEST_F(Primitives, AWarpMultipliesMatricesAndAddsItsLanes) {
  const std::span<LaneCase> streams = array<LaneCase>(32);
  const auto word = [&] { return random_.bits() & 0xBFFFBFFF; };  // As halves, they are under 2.
  int total = 0;
  for (LaneCase& owned_stream : streams) {
    std::ranges::generate(owned_stream.left, word);
    std::ranges::generate(owned_stream.right, word);
    std::ranges::fill(owned_stream.byte_sums, 7);
    std::ranges::fill(owned_stream.half_sums, 3.0F);
    total += static_cast<int>(owned_stream.right[0] >> 8);
  }
  run_lanes(streams.data(), owned_stream_.get());
  owned_stream_.drain();
  for (size_t owned_stream = 0; owned_stream < streams.size(); ++owned_stream) {
    const LaneCase& own = streams[owned_stream];
    EXPECT_EQ(own.total, total);
    const auto left = std::bit_cast<std::array<u8, 4>>(own.left[0]);
    const auto right = std::bit_cast<std::array<std::int8_t, 4>>(own.right[0]);
    EXPECT_EQ(own.signed_dot, std::inner_product(left.begin(), left.end(), right.begin(), -5));
    for (size_t i = 0; i < 4; ++i) {
      EXPECT_EQ(own.byte_sums[i], (7 + product_entry<u8, std::int8_t>(streams, owned_stream, i)));
      EXPECT_NEAR(own.half_sums[i], (3 + product_entry<Half, Half>(streams, owned_stream, i)),
                  1e-5);
    }
  }
}

TEST_F(Primitives, NeighboursRoundToEvenAndSaturate) {
  const std::span<LaneCase> streams = array<LaneCase>(32);
  std::ranges::copy(std::array{2049.0F, 2051.0F, 0.5F, 1.5F}, streams[0].values);
  std::ranges::copy(std::array{-1e9F, 0x1p-24F, NAN, 254.5F}, streams[1].values);
  run_lanes(streams.data(), owned_stream_.get());
  owned_stream_.drain();
  EXPECT_EQ(streams[0].rounded_halves, 0x68026800);
  EXPECT_EQ(streams[0].rounded_bytes, 0x0200FFFF);
  EXPECT_EQ(streams[1].rounded_halves, 0x0001FC00);
  EXPECT_EQ(streams[1].rounded_bytes, 0xFE000000);
}

TEST_F(Primitives, AShortCopyOfAChunkEndsInZeros) {
  const std::span<u8> chunks = array<u8>(32 * 16);
  std::ranges::fill(chunks, 9);
  run_copy_chunks(chunks.data(), owned_stream_.get());
  owned_stream_.drain();
  for (size_t i = 0; i < chunks.size(); ++i) {
    ASSERT_EQ(chunks[i], i % 16 < i / 16 % 17 ? 9 : 0) << i;
  }
}

TEST_F(Primitives, ABlockScanKeepsItsOrder) {
  for (unsigned schedule = 0; schedule < 4; ++schedule) {
    vary_schedule(schedule);
    const std::span<Affine> values = array<Affine>(kScanThreads + 1);
    std::vector<Affine> expected = {{1, 0}};
    for (Affine& value : values.first(kScanThreads)) {
      value = {random_.bits() | 1, random_.bits()};
      expected.push_back(expected.back().then(value));
    }
    run_block_scan(values.data(), owned_stream_.get());
    owned_stream_.drain();
    for (u32 i = 0; i <= kScanThreads; ++i) {
      ASSERT_EQ(std::pair(values[i].scale, values[i].shift),
                std::pair(expected[i].scale, expected[i].shift))
          << i;
    }
  }
}

TEST_F(Primitives, ARowIsStoredAtAnyAlignment) {
  const std::span<u8> row = array<u8>(560);
  for (u32 start = 0; start < 17; ++start) {
    for (const u32 first : {0, 1, 6, 16, 19}) {
      for (const u32 count : {1U, 15U, 16U, 33U, 384U, 512 - first}) {
        std::ranges::fill(row, 0xFE);
        File expected(row.begin(), row.end());
        std::iota(&expected[start], &expected[start + count], static_cast<u8>(first));
        run_store_row(&row[start], first, count, owned_stream_.get());
        owned_stream_.drain();
        ASSERT_TRUE(std::ranges::equal(row, expected)) << start << ", " << first << ", " << count;
      }
    }
  }
}

}  // namespace
}  // namespace pixrush::test
