#include "plan/buckets.hpp"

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

}  // namespace pixrush::plan
