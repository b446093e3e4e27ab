// Tests the device primitives from which the kernels are built.
#include <gmock/gmock.h>

#include <cmath>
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
  gpu::OwnedStream stream_;
  Random random_{1};
};

TEST_F(Primitives, IntrinsicsMatchTheirPortableVersions) {
  const std::span<IntrinsicCase> cases = array<IntrinsicCase>(4096);
  for (IntrinsicCase& test_case : cases) {
    std::ranges::generate(test_case.in, [&] {
      return random_.one_in(2) ? random_.between(-300, 300) : static_cast<int>(random_.bits());
    });
  }
  cases[0] = {{0x04030201, 0x010000FF, -1000, 7}, {}, {}, {}, {}, {}, {}, {}, {}};
  cases[1] = {{0x0002FFFF, 0x04030201, 10, 0}, {}, {}, {}, {}, {}, {}, {}, {}};
  run_intrinsics(cases.data(), cases.size(), stream_.get());
  stream_.drain();
  EXPECT_EQ(cases[0].packed[0], 0x0700FFFF);
  EXPECT_EQ(cases[0].dotted[0], 255 + 4 - 1000);
  EXPECT_THAT(cases[1].paired[0],
              testing::ElementsAre(10 - 1 + 4, 10 - 3 + 8, 10 + 65535 + 4, 10 + 3 * 65535 + 8));
  EXPECT_EQ(cases[0].highest_bits[0], 26);
  EXPECT_EQ(cases[0].picked[0], 1);
  EXPECT_THAT(cases[0].halves[0], testing::ElementsAre(0x01030300, 0x80FD0102, 0xFFFF0000));
  for (const IntrinsicCase& test_case : cases) {
    ASSERT_THAT(test_case.halves[0], testing::ElementsAreArray(test_case.halves[1]));
    ASSERT_EQ(test_case.sign_mask, test_case.in[0] < 0 ? ~0U : 0U);
    ASSERT_EQ(test_case.low_bits[0], test_case.low_bits[1]);
    ASSERT_EQ(test_case.picked[0], test_case.picked[1]);
    ASSERT_EQ(test_case.highest_bits[0], test_case.highest_bits[1]);
    ASSERT_THAT(test_case.paired[0], testing::ElementsAreArray(test_case.paired[1]));
    ASSERT_EQ(test_case.packed[0], test_case.packed[1]);
    ASSERT_EQ(test_case.dotted[0], test_case.dotted[1]);
  }
}

// Returns element `index` of a lane's fragment of the matrix product. The words of the two factors
// hold packed values of the types Left and Right.
template <class Left, class Right>
double product_entry(std::span<const LaneCase> lanes, size_t lane, size_t index) {
  constexpr size_t kPerWord = sizeof(u32) / sizeof(Left);
  const size_t column = lane % 4 * 2 + index % 2;
  double sum = 0;
  for (size_t word = 0; word < 8; ++word) {
    const auto left = std::bit_cast<std::array<Left, kPerWord>>(
        lanes[lane / 4 * 4 + word % 4].left[word / 4 * 2 + index / 2]);
    const auto right =
        std::bit_cast<std::array<Right, kPerWord>>(lanes[column * 4 + word % 4].right[word / 4]);
    for (size_t i = 0; i < kPerWord; ++i) {
      sum += double{to_float(left.at(i))} * to_float(right.at(i));
    }
  }
  return sum;
}

TEST_F(Primitives, AWarpMultipliesMatricesAndSumsItsLanes) {
  const std::span<LaneCase> lanes = array<LaneCase>(32);
  // The mask keeps the magnitude of each float16 in the word below 2.
  const auto word = [&] { return random_.bits() & 0xBFFFBFFF; };
  int total = 0;
  for (LaneCase& lane : lanes) {
    std::ranges::generate(lane.left, word);
    std::ranges::generate(lane.right, word);
    std::ranges::fill(lane.byte_sums, 7);
    std::ranges::fill(lane.half_sums, 3.0F);
    std::memset(lane.word_sums, 0, sizeof lane.word_sums);
    total += static_cast<int>(lane.right[0] >> 8);
  }
  run_lanes(lanes.data(), stream_.get());
  stream_.drain();
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    const LaneCase& values = lanes[lane];
    EXPECT_EQ(values.total, total);
    const auto left = std::bit_cast<std::array<u8, 4>>(values.left[0]);
    const auto right = std::bit_cast<std::array<std::int8_t, 4>>(values.right[0]);
    EXPECT_EQ(values.signed_dot, std::inner_product(left.begin(), left.end(), right.begin(), -5));
    for (size_t i = 0; i < 4; ++i) {
      EXPECT_EQ(values.byte_sums[i], (7 + product_entry<u8, std::int8_t>(lanes, lane, i)));
      EXPECT_NEAR(values.half_sums[i], (3 + product_entry<Half, Half>(lanes, lane, i)), 1e-5);
      for (size_t form = 0; form < 2; ++form) {
        EXPECT_EQ(values.word_sums[0][form][i], (product_entry<u8, u8>(lanes, lane, i)));
        EXPECT_EQ(static_cast<int>(values.word_sums[1][form][i]),
                  (product_entry<std::int8_t, u8>(lanes, lane, i)));
      }
    }
  }
}

TEST_F(Primitives, PackedConversionsRoundToEvenAndSaturate) {
  const std::span<LaneCase> lanes = array<LaneCase>(32);
  std::ranges::copy(std::array{2049.0F, 2051.0F, 0.5F, 1.5F}, lanes[0].values);
  std::ranges::copy(std::array{-1e9F, 0x1p-24F, NAN, 254.5F}, lanes[1].values);
  run_lanes(lanes.data(), stream_.get());
  stream_.drain();
  EXPECT_EQ(lanes[0].rounded_halves, 0x68026800);
  EXPECT_EQ(lanes[0].rounded_bytes, 0x0200FFFF);
  EXPECT_EQ(lanes[1].rounded_halves, 0x0001FC00);
  EXPECT_EQ(lanes[1].rounded_bytes, 0xFE000000);
}

TEST_F(Primitives, AQuotientOfModerateNumbersIsCorrectlyRounded) {
  const std::span<LaneCase> lanes = array<LaneCase>(32);
  const auto number = [&] {
    return std::ldexp(static_cast<float>(random_.between(1, (1 << 24) - 1)),
                      random_.between(-60, 10));
  };
  for (int round = 0; round < 50 * thoroughness(); ++round) {
    for (LaneCase& lane : lanes) {
      lane.values[0] = random_.one_in(20) ? 0 : number();
      lane.values[1] = number();
    }
    run_lanes(lanes.data(), stream_.get());
    stream_.drain();
    for (const LaneCase& lane : lanes) {
      ASSERT_EQ(lane.quotient, lane.values[0] / lane.values[1]);
    }
  }
}

TEST_F(Primitives, APartialChunkCopyIsPaddedWithZeros) {
  const std::span<u8> chunks = array<u8>(32 * 16);
  std::ranges::fill(chunks, 9);
  run_copy_chunks(chunks.data(), stream_.get());
  stream_.drain();
  for (size_t i = 0; i < chunks.size(); ++i) {
    ASSERT_EQ(chunks[i], i % 16 < i / 16 % 17 ? 9 : 0) << i;
  }
}

TEST_F(Primitives, ABlockScanKeepsTheOrderOfItsOperands) {
  for (unsigned schedule = 0; schedule < 4; ++schedule) {
    vary_schedule(schedule);
    const std::span<Affine> values = array<Affine>(kScanThreads + 1);
    std::vector<Affine> expected = {{1, 0}};
    for (Affine& value : values.first(kScanThreads)) {
      value = {random_.bits() | 1, random_.bits()};
      expected.push_back(expected.back().then(value));
    }
    run_block_scan(values.data(), stream_.get());
    stream_.drain();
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
        run_store_row(&row[start], first, count, stream_.get());
        stream_.drain();
        ASSERT_TRUE(std::ranges::equal(row, expected)) << start << ", " << first << ", " << count;
      }
    }
  }
}

}  // namespace
}  // namespace pixrush::test
