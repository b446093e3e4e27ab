#include "core/polling.hpp"

#include <sys/prctl.h>

#include <algorithm>

namespace pixrush {
namespace {

// Linux lets a thread's sleeps last 50 microseconds longer than asked. This class lowers that slack
// for a scope.
class PreciseSleeps {
 public:
  PreciseSleeps() { set_slack(kSlackNanoseconds); }
  PreciseSleeps(const PreciseSleeps&) = delete;
  PreciseSleeps& operator=(const PreciseSleeps&) = delete;
  ~PreciseSleeps() { set_slack(before_); }

 private:
  static constexpr int kSlackNanoseconds = 1000;

  void set_slack(int nanoseconds) const {
    if (before_ > kSlackNanoseconds) {
      prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(nanoseconds));
    }
  }

  int before_ = prctl(PR_GET_TIMERSLACK);
};

}  // namespace

bool poll_briefly(const std::function<bool()>& is_done, PollClock::time_point earliest) {
  using std::chrono::microseconds;
  // The kernels of one small image end within this time of their last launch.
  constexpr microseconds kSpin{70};
  // A sleep lasts 5 microseconds longer than asked, and costs as much CPU time.
  constexpr microseconds kMinSleep{15};
  // Later sleeps last this fraction of the time waited, which bounds the share that they lose.
  constexpr int kSleepsPerWait = 8;
  constexpr microseconds kMaxTime{500};

  const PollClock::time_point start = PollClock::now();
  if (earliest > start + kMinSleep) {
    const PreciseSleeps precise;
    std::this_thread::sleep_until(earliest);
  }
  if (spin_for(kSpin, is_done)) {
    return true;
  }
  const PreciseSleeps precise;
  for (PollClock::duration waited{}; waited < kMaxTime; waited = PollClock::now() - start) {
    std::this_thread::sleep_for(std::max<PollClock::duration>(kMinSleep, waited / kSleepsPerWait));
    if (is_done()) {
      return true;
    }
  }
  return false;
}

}  // namespace pixrush
