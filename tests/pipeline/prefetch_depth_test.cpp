#include "pipeline/loader/prefetch_depth.hpp"

#include <gtest/gtest.h>

namespace pixrush::pipeline {
namespace {

int depth_after(PrefetchDepth depth, int batches, bool waits, size_t bytes_each) {
  depth.note_empty_queue();
  for (int i = 0; i < batches; ++i) {
    depth.note_batch(waits, bytes_each);
  }
  return depth.get();
}

TEST(PrefetchDepth, GrowsOnlyForWaitsAfterTheFirstBatches) {
  EXPECT_EQ(depth_after({{}, 1000}, 100, false, 1), 3);
  EXPECT_EQ(depth_after({{}, 1000}, 4, true, 1), 3);
  EXPECT_EQ(depth_after({{}, 1000}, 6, true, 1), 5);
  EXPECT_EQ(depth_after({{}, 1000}, 100, true, 1), 16);
}

TEST(PrefetchDepth, KeepsTheBatchesUnderWayWithinTheBytes) {
  EXPECT_EQ(depth_after({{}, 1000}, 100, true, 100), 9);
  EXPECT_EQ(depth_after({{}, 1000}, 100, true, 900), 3);
}

TEST(PrefetchDepth, ShortBatchesDoNotMakeItGrow) {
  PrefetchDepth depth({}, 1000);
  depth.note_batch(true, 900);
  EXPECT_EQ(depth_after(depth, 100, true, 1), 3);
}

TEST(PrefetchDepth, AGivenDepthStays) {
  EXPECT_EQ(depth_after({0, 1000}, 100, true, 1), 0);
  EXPECT_EQ(depth_after({5, 1000}, 100, true, 1), 5);
}

}  // namespace
}  // namespace pixrush::pipeline
