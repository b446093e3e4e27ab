#include "pipeline/load/gpu_budget.hpp"

#include <gtest/gtest.h>

#include <future>

#include "core/fail.hpp"

namespace pixrush::test::budgeting {
namespace {

using pipeline::GpuBudget;

class GpuBudgetOf100Bytes : public testing::Test {
 protected:
  GpuBudgetOf100Bytes() {
    const auto budget = std::make_shared<GpuBudget>(100);
    std::ranges::generate(shares_, [&] { return budget->add_batch(); });
  }

  // A batch that fits is never polled, and any other gives up at its first poll.
  bool takes(size_t batch, size_t bytes) {
    const Poll give_up = [] { fail(ErrorKind::out_of_memory, "the batch has to wait"); };
    return !failure_of([&] {
      CancelToken::watch(give_up,
                         [&](CancelToken& cancel) { shares_.at(batch)->take(bytes, cancel); });
    });
  }

  std::array<std::shared_ptr<GpuBudget::Share>, 4> shares_;
};

TEST_F(GpuBudgetOf100Bytes, AlwaysServesTheTwoOldestBatches) {
  EXPECT_TRUE(takes(1, 500));
  EXPECT_TRUE(takes(0, 500));
  EXPECT_FALSE(takes(2, 1));
  shares_[0].reset();
  EXPECT_TRUE(takes(2, 500));
}

TEST_F(GpuBudgetOf100Bytes, ServesLaterBatchesThatFit) {
  EXPECT_TRUE(takes(0, 30));
  EXPECT_TRUE(takes(1, 30));
  EXPECT_FALSE(takes(2, 41));
  EXPECT_TRUE(takes(2, 40));
}

TEST_F(GpuBudgetOf100Bytes, ServesBatchesInOrderEvenIfOneTakesNothing) {
  EXPECT_TRUE(takes(1, 1));
  EXPECT_FALSE(takes(3, 1));
  auto waiting = std::async(std::launch::async, [&] {
    CancelToken never;
    shares_[3]->take(50, never);
  });
  shares_[2].reset();
  waiting.get();
  EXPECT_FALSE(takes(3, 50));
}

}  // namespace
}  // namespace pixrush::test::budgeting
