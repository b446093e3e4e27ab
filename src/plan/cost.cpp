#include "plan/cost.hpp"

#include <algorithm>
#include <cmath>

namespace pixrush::plan {

size_t Buckets::add(const Work& work, double count) {
  // Images within a factor of four share a bucket, so that a call has few.
  const int size_class = std::ilogb(work.weight() + 1) / 2;
  const auto found = std::ranges::find_if(buckets_, [&](const Bucket& bucket) {
    const Work& other = bucket.largest;
    return bucket.size_class == size_class && other.task == work.task &&
           other.supported_engines == work.supported_engines && other.memory == work.memory &&
           other.is_path == work.is_path;
  });
  const size_t index = found - buckets_.begin();
  if (index == buckets_.size()) {
    buckets_.push_back({0, {.task = work.task, .parallelism = 0}, work, work, size_class});
  }
  Bucket& bucket = buckets_[index];
  bucket.count += count;
  for (double Work::* part :
       {&Work::samples, &Work::extra, &Work::in_bytes, &Work::out_bytes, &Work::parallelism}) {
    bucket.total.*part += count * work.*part;
  }
  bucket.total.serial = std::max(bucket.total.serial, work.serial);
  bucket.total.steps = std::max(bucket.total.steps, work.steps);
  if (work.weight() > bucket.largest.weight()) {
    bucket.largest = work;
  } else if (work.weight() < bucket.smallest.weight()) {
    bucket.smallest = work;
  }
  return index;
}

Buckets Buckets::in(MemoryKind memory) const {
  Buckets moved = *this;
  for (Bucket& bucket : moved.buckets_) {
    bucket.largest.memory = memory;
  }
  return moved;
}

// The cubic norm fits measured calls better than the longest stage does, or the sum.
double Cost::add_together(std::initializer_list<Stage> stages) {
  const auto cube = [](double x) { return x * x * x; };
  double cubes = 0;
  for (const Stage& stage : stages) {
    cubes += cube(stage.seconds);
  }
  const double time = std::cbrt(cubes);
  for (const Stage& stage : stages) {
    add(stage.bound, cubes > 0 ? time * (cube(stage.seconds) / cubes) : 0);
  }
  return time;
}

void Cost::limit_by(Bound bound, double time) {
  if (time > limit_seconds) {
    limit_seconds = time;
    limit = bound;
  }
}

void Cost::scale(double factor) {
  seconds *= factor;
  for (double& share : shares) {
    share *= factor;
  }
}

void Cost::ramp_up(double max_seconds) {
  constexpr double kHalfRampSeconds = 200e-6;
  scale(1 + max_seconds / (seconds + kHalfRampSeconds));
}

Cost& Cost::operator+=(const Cost& next) {
  for (size_t i = 0; i < kBounds; ++i) {
    add(static_cast<Bound>(i), next.shares.at(i));
  }
  limit_by(next.limit, next.limit_seconds);
  cpu_seconds += next.cpu_seconds;
  kernel_seconds += next.kernel_seconds;
  return *this;
}

Bound Cost::bound() const {
  return static_cast<Bound>(std::ranges::max_element(shares) - shares.begin());
}

Traffic::Traffic(BucketList buckets) {
  for (const Bucket* bucket : buckets) {
    const Work& one = bucket->largest;
    // A path is read straight into pinned memory.
    pageable += one.memory == MemoryKind::pageable && !one.is_path ? bucket->total.in_bytes : 0;
    (one.memory == MemoryKind::device ? on_gpu : on_host) += bucket->total.in_bytes;
    out += bucket->total.out_bytes;
  }
}

double copy_seconds(double bytes, const CallConditions& conditions, const Profile& profile) {
  constexpr double kBytesPerHelper = 512e3;
  const double threads = std::min<double>(conditions.threads, 1 + bytes / kBytesPerHelper);
  return bytes * std::max(profile.thread_copy / threads, profile.copy);
}

Cost transfer_cost(double bytes, double pageable, bool up, const CallConditions& conditions,
                   const Profile& profile) {
  Cost cost;
  if (bytes == 0) {
    return cost;
  }
  const double link = bytes * (up ? profile.up : profile.down);
  cost.add_together(
      {{Bound::link, link}, {Bound::copies, copy_seconds(pageable, conditions, profile)}});
  cost.ramp_up(profile.transfer_ramp);
  cost.add(Bound::launches, profile.wait);
  cost.limit_by(Bound::link, link);
  cost.cpu_seconds = pageable * profile.thread_copy;
  return cost;
}

Cost open_cost(BucketList buckets, const CallConditions& conditions, const Profile& profile) {
  Cost cost;
  double paths = 0;
  double reading = 0;
  for (const Bucket* bucket : buckets) {
    if (bucket->largest.is_path) {
      paths += bucket->count;
      reading += bucket->count * profile.read + bucket->total.in_bytes * profile.thread_copy;
    }
    cost.add(Bound::host, bucket->count * profile.open);
  }
  cost.cpu_seconds = cost.seconds + reading;
  cost.add(Bound::copies, reading / std::clamp<double>(paths, 1, conditions.threads));
  return cost;
}

}  // namespace pixrush::plan
