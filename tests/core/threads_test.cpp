// Tests parallel loops, the batching of concurrent calls, and cancellation.
#include <gmock/gmock.h>
#include <sys/prctl.h>

#include <latch>
#include <thread>

#include "core/fail.hpp"
#include "core/polling.hpp"
#include "core/task_group.hpp"
#include "runtime/submit_queue.hpp"
#include "support/png_files.hpp"

namespace pixrush::test {
namespace {

TEST(Threads, LoopsMayNestAndVisitEachIndexOnce) {
  ThreadPool pool(3);
  std::vector<std::atomic<int>> visits(1000);
  for_each_index(pool, 10, [&](size_t outer) {
    for_each_index(pool, 100, [&](size_t inner) { ++visits[100 * outer + inner]; });
  });
  EXPECT_TRUE(
      std::ranges::all_of(visits, [](const std::atomic<int>& count) { return count == 1; }));
}

TEST(Threads, AnExceptionEndsALoopAndReachesItsCaller) {
  ThreadPool empty_pool(0);
  size_t visits = 0;
  const auto visit = [&](size_t i) {
    ++visits;
    if (i == 17) {
      fail(ErrorKind::io, "seventeen");
    }
  };
  EXPECT_EQ(thrown_by([&] { for_each_index(empty_pool, 1000, visit); }), "io: seventeen");
  EXPECT_EQ(visits, 18);
}

TEST(Threads, DestroyingALoopWaitsForItsRunningCalls) {
  ThreadPool pool(3);
  TaskGroup task_group(pool);
  std::atomic<int> started = 0;
  std::atomic<int> ended = 0;
  {
    const TaskGroup::ParallelFor loop = task_group.begin(1'000'000, 3, [&](size_t /*index*/) {
      ++started;
      started.notify_all();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++ended;
    });
    started.wait(0);
  }
  EXPECT_EQ(ended, started);
  EXPECT_LT(ended, 1'000'000);
}

TEST(Threads, AHelperTakesTheLoopOfTheLowestRankFirst) {
  ThreadPool pool(1);
  TaskGroup task_group(pool);
  std::latch all_begun(1);
  std::latch all_run(3);
  std::vector<size_t> order;
  const TaskGroup::ParallelFor gate =
      task_group.begin(1, 1, [&](size_t /*index*/) { all_begun.wait(); });
  std::vector<TaskGroup::ParallelFor> loops;
  for (const size_t rank : {3, 1, 2}) {
    loops.push_back(task_group.begin(
        1, 1,
        [&, rank](size_t /*index*/) {
          order.push_back(rank);
          all_run.count_down();
        },
        rank));
  }
  all_begun.count_down();
  all_run.wait();
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 3));
}

TEST(Threads, PollingEndsByItselfAndRestoresTheTimerSlack) {
  const int slack = prctl(PR_GET_TIMERSLACK);
  EXPECT_FALSE(
      poll_briefly([] { return false; }, PollClock::now() + std::chrono::microseconds(99)));
  EXPECT_TRUE(poll_briefly([] { return true; }));
  EXPECT_EQ(prctl(PR_GET_TIMERSLACK), slack);
}

// The threads use two sets of options, which must not be merged with each other.
TEST(Threads, ConcurrentLoadsAndEncodesEachGetTheirOwnResult) {
  Context context;
  std::array<std::jthread, 24> threads;
  for (unsigned seed = 0; seed < threads.size(); ++seed) {
    threads.at(seed) = std::jthread([&, seed] {
      Random random(seed);
      const File file = make_jpeg(random_jpeg_spec(random, 40));
      const std::vector sources(1 + seed % 3, Source::memory(file));
      const auto load = [&](Engine engine) {
        const Loaded loaded = context.load(sources, {.width = 8,
                                                     .height = 6,
                                                     .flip = {seed % 4 < 2},
                                                     .mean = {seed % 2 == 0 ? 0.5F : 0.25F},
                                                     .engine = engine});
        const Tensor rows = loaded.tensor.copy(Device::cpu());
        const auto* first = static_cast<const u8*>(rows.view().data);
        return File(first, first + rows.view().bytes());
      };
      const Image image = context.decode(sources[0]);
      const auto encode = [&](Engine engine) {
        const EncodedBatch files = context.encode(
            image, Format::jpeg, {.quality = seed % 2 == 0 ? 50 : 90, .engine = engine});
        return File(files[0].bytes().begin(), files[0].bytes().end());
      };
      const File rows = load(Engine::cpu);
      const File encoded = encode(Engine::cpu);
      for (int round = 0; round < 3; ++round) {
        EXPECT_EQ(load(Engine::cuda), rows);
        EXPECT_EQ(encode(Engine::cuda), encoded);
      }
    });
  }
}

TEST(Threads, ConcurrentSingleImageCallsEachGetTheirOwnResult) {
  Context context;
  const gpu::OwnedStream stream;
  std::array<std::jthread, 12> threads;
  for (unsigned seed = 0; seed < threads.size(); ++seed) {
    threads.at(seed) = std::jthread([&, seed] {
      Random random(seed);
      for (int round = 0; round < 6; ++round) {
        const File file = make_jpeg(random_jpeg_spec(random, 40));
        const File truncated(file.begin(), file.begin() + first_data_byte(file));
        const DecodeOptions options{.mode = Mode::native,
                                    .engine = Engine::cuda,
                                    .stream = seed % 3 == 0 ? stream.get() : nullptr};
        EXPECT_TRUE(has_pixels(decode_one(context, file, options), 0, libjpeg_pixels(file)));
        EXPECT_FALSE(decode_one(context, truncated, options).ok(0));
      }
    });
  }
}

// A job that admits those of its own group.
struct CountingJob final : SubmitQueue::Job {
  [[nodiscard]] bool admits(const Job& other) const override {
    return static_cast<const CountingJob&>(other).group == group;
  }

  void run(std::span<Job* const> batch, SubmitQueue::Events /*events*/,
           CancelToken& /*cancel*/) override {
    for (Job* job : batch) {
      static_cast<CountingJob*>(job)->leader_groups.push_back(group);
    }
    if (leader_groups.size() == 1) {
      on_first_batch(batch.size());
    }
    if (std::ranges::any_of(batch,
                            [](Job* job) { return static_cast<CountingJob*>(job)->fails; })) {
      fail(ErrorKind::too_large, "a job failed");
    }
  }

  size_t group = 0;
  std::vector<size_t> leader_groups;
  bool fails = false;
  std::function<void(size_t)> on_first_batch;
};

// No batch ends before all jobs are in a batch.
class SubmitQueueTest : public testing::Test {
 protected:
  static constexpr size_t kJobs = 24;

  // Returns the number of batches.
  size_t submit_all() {
    const gpu::Fence fence{std::make_shared<gpu::Event>(), 0};
    std::vector<std::jthread> threads(kJobs);
    for (size_t i = 0; i < kJobs; ++i) {
      jobs_.at(i).group = i % 2;
      jobs_.at(i).on_first_batch = [&](size_t size) {
        ++batches_;
        all_batched_.arrive_and_wait(static_cast<std::ptrdiff_t>(size));
      };
      threads[i] = std::jthread(
          [&, i] { thrown_.at(i) = thrown_by([&] { queue_.submit(jobs_.at(i), fence); }); });
    }
    threads.clear();
    return batches_;
  }

  SubmitQueue queue_;
  std::array<CountingJob, kJobs> jobs_;
  std::array<std::string, kJobs> thrown_;
  std::latch all_batched_{kJobs};
  std::atomic<size_t> batches_ = 0;
};

TEST_F(SubmitQueueTest, BlockedBatchesBlockNoOtherCall) { EXPECT_GT(submit_all(), 3); }

TEST_F(SubmitQueueTest, EachJobRunsOnceUnderALeaderThatAdmitsIt) {
  submit_all();
  for (const CountingJob& job : jobs_) {
    EXPECT_THAT(job.leader_groups, testing::ElementsAre(job.group));
  }
}

TEST_F(SubmitQueueTest, OnlyTheJobsAtFaultFail) {
  for (size_t i = 0; i < kJobs; ++i) {
    jobs_.at(i).fails = i % 3 == 0;
  }
  submit_all();
  for (size_t i = 0; i < kJobs; ++i) {
    EXPECT_EQ(thrown_.at(i) == "too_large: a job failed", jobs_.at(i).fails) << i;
  }
}

TEST(Threads, OnlyAQueuedCallCanBeWithdrawn) {
  const File file = make_jpeg({.width = 500, .height = 500});
  const std::vector sources(5000, Source::memory(file));
  Context context({.device = Device::cpu(), .threads = 1});
  std::atomic<bool> running = false;
  std::latch may_end(1);
  const DecodeOptions blocking{.crop = {{0, 0, 1, 1}}, .poll = [&] {
                                 running = true;
                                 running.notify_all();
                                 may_end.wait();
                                 fail(ErrorKind::io, "enough");
                               }};
  Pending<Batch> first = context.submit_decode(sources, blocking);
  running.wait(false);
  // These calls occupy the context's remaining threads.
  std::array<std::optional<Pending<Batch>>, 7> others;
  std::ranges::generate(others, [&] { return context.submit_decode(sources, blocking); });
  File out(size_t{500} * 500 * 3);
  Pending<Batch> queued =
      context.submit_decode(std::span(sources).first(1), {.out = {{out.data(), 500, 500, 3}}});
  EXPECT_TRUE(queued.withdraw());
  EXPECT_FALSE(first.withdraw());
  may_end.count_down();
  EXPECT_EQ(thrown_by([&] { first.get(); }), "io: enough");
  context = Context({.device = Device::cpu()});
  EXPECT_EQ(out, File(out.size()));
  EXPECT_THAT(thrown_by([&] { queued.get(); }), testing::HasSubstr("withdrawn"));
}

// The first poll comes after 50 ms, and this much work takes longer than that on any machine.
TEST(Polls, CancelACallAndLeaveTheContextUsable) {
  const File jpeg = make_jpeg({.width = 1000, .height = 1000, .arithmetic = true});
  const File png = make_png(libjpeg_pixels(make_jpeg({.width = 1000, .height = 1000})), Mode::rgb);
  Context context({.threads = 2});
  for (const File* file : {&jpeg, &png}) {
    const std::vector sources(2000, Source::memory(*file));
    int polls = 0;
    const DecodeOptions options{.crop = {{0, 0, 1, 1}}, .engine = Engine::cpu, .poll = [&polls] {
                                  if (++polls == 2) {
                                    fail(ErrorKind::io, "enough");
                                  }
                                }};
    EXPECT_EQ(thrown_by([&] { context.decode(sources, options); }), "io: enough");
    EXPECT_EQ(polls, 2);
    polls = 0;
    EXPECT_EQ(thrown_by([&] { context.submit_decode(sources, options).get(); }), "io: enough");
  }
  EXPECT_TRUE(has_pixels(decode_one(context, jpeg), 0, libjpeg_pixels(jpeg)));
}

}  // namespace
}  // namespace pixrush::test
