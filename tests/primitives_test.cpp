// The building blocks of kernels, and of host code.
#include <gmock/gmock.h>

#include <numeric>

#include "support/device_buffer.hpp"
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
  gpu::Lane lane_;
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
  run_intrinsics(cases.data(), cases.size(), lane_.stream());
  lane_.drain();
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

TEST_F(Primitives, ABlockScanKeepsItsOrder) {
  for (unsigned schedule = 0; schedule < 4; ++schedule) {
    vary_schedule(schedule);
    const std::span<Affine> values = array<Affine>(kScanThreads + 1);
    std::vector<Affine> expected = {{1, 0}};
    for (Affine& value : values.first(kScanThreads)) {
      value = {random_.bits() | 1, random_.bits()};
      expected.push_back(expected.back().then(value));
    }
    run_block_scan(values.data(), lane_.stream());
    lane_.drain();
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
        run_store_row(&row[start], first, count, lane_.stream());
        lane_.drain();
        ASSERT_TRUE(std::ranges::equal(row, expected)) << start << ", " << first << ", " << count;
      }
    }
  }
}

}  // namespace
}  // namespace pixrush::test
