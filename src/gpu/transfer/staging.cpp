#include "gpu/transfer/staging.hpp"

#include <algorithm>
#include <utility>

#include "core/stream_copy.hpp"
#include "gpu/transfer/launch.hpp"

namespace pixrush::gpu {
namespace {

// A thread copies about 5 GB/s, so this much takes it as long as waking does: 50 microseconds.
constexpr size_t kBytesPerThread = 256 << 10;
// Eight threads saturate PCIe. More threads only compete for memory bandwidth.
constexpr size_t kMaxCopyHelpers = 8;
constexpr size_t kSliceBytes = 128 << 10;
constexpr size_t kMaxGapBytes = 128;

// One iteration makes consecutive copies of up to a slice in all, so that small files share the
// fence and the loop's atomic operations. The copies must outlive the loop.
TaskGroup::ParallelFor copy_in_groups(std::span<const Copy> copies, size_t helpers,
                                      TaskGroup& task_group, size_t rank) {
  std::vector<std::span<const Copy>> groups;
  while (!copies.empty()) {
    size_t count = 0;
    for (size_t bytes = 0; count < copies.size() && bytes + copies[count].bytes <= kSliceBytes;) {
      bytes += copies[count++].bytes;
    }
    groups.push_back(copies.first(count));
    copies = copies.subspan(count);
  }
  const size_t group_count = groups.size();
  return task_group.begin(
      group_count, std::min(helpers, group_count),
      [groups = std::move(groups)](size_t i) {
        for (const Copy& copy : groups[i]) {
          stream_copy(copy.to, copy.from, copy.bytes);
        }
        stream_fence();
      },
      rank);
}

}  // namespace

HostBuffer::HostBuffer(Pool& pinned, size_t bytes) {
  if (bytes == 0) {
    return;
  }
  pinned_ = pinned.try_lease(bytes);
  if (!pinned_) {
    pageable_ = allocate(MemoryKind::pageable, bytes);
  }
}

bool PinnedQuery::operator()(std::span<const u8> bytes) {
  if (!last_.holds(bytes.data(), bytes.size())) {
    last_ = driver::locate(bytes.data());
  }
  // A caller may have registered only part of a buffer.
  return last_.kind == MemoryKind::pinned && last_.holds(bytes.data(), bytes.size());
}

void copy_soon(const Copy& copy, bool is_pinned, Stream stream) {
  constexpr size_t kMaxKernelBytes = 512 << 10;
  const size_t addresses = reinterpret_cast<size_t>(copy.to) | reinterpret_cast<size_t>(copy.from);
  if (is_pinned && copy.bytes <= kMaxKernelBytes && addresses % kCopyAlignment == 0) {
    copy_by_kernel(static_cast<u8*>(copy.to), static_cast<const u8*>(copy.from), copy.bytes,
                   stream);
  } else {
    driver::copy_one(copy, stream);
  }
}

size_t copy_helpers(size_t bytes) {
  return std::clamp<size_t>(bytes / kBytesPerThread, 1, kMaxCopyHelpers + 1) - 1;
}

void Upload::add(Offset<u8> to, std::span<const u8> bytes, bool pinned) {
  if (!bytes.empty()) {
    // A smaller buffer would be mistaken for a gap between its staged neighbours, and overwritten.
    (pinned && bytes.size() >= kMaxGapBytes ? direct_ : staged_).push_back({to, bytes});
  }
}

// Moves the pinned buffers from the copy engine to the gather kernel, if they are many and small.
void Upload::plan_gather(Pool& pinned) {
  constexpr size_t kMinBuffers = 4;
  // At 80 KB a file the kernel decodes 9% more, and at 400 KB the copy engine 10% more.
  constexpr size_t kMaxMeanBytes = 192 << 10;
  size_t total_bytes = 0;
  for (const Segment& segment : direct_) {
    total_bytes += segment.bytes.size();
  }
  if (direct_.size() < kMinBuffers || total_bytes > direct_.size() * kMaxMeanBytes) {
    return;
  }
  slices_ = HostBuffer(
      pinned, (total_bytes / kGatherSliceBytes + 2 * direct_.size()) * sizeof(GatherSlice));
  if (!slices_.is_pinned()) {
    return;
  }
  for (const Segment& segment : std::exchange(direct_, {})) {
    for (size_t at = 0; at < segment.bytes.size();) {
      const u8* from = &segment.bytes[at];
      const size_t bytes =
          std::min(segment.bytes.size() - at,
                   kGatherSliceBytes - reinterpret_cast<size_t>(from) % kGatherSliceBytes);
      reinterpret_cast<GatherSlice*>(slices_.data())[slice_count_++] = {
          from, {segment.to.bytes + at}, static_cast<u32>(bytes)};
      at += bytes;
    }
  }
}

// Each copy costs the host microseconds, so close neighbours are staged with the gaps between them
// and go in one copy.
TaskGroup::ParallelFor Upload::stage(Pool& pinned, TaskGroup& task_group, size_t rank) {
  plan_gather(pinned);
  size_t max_bytes = 0;
  for (const Segment& segment : staged_) {
    max_bytes += segment.bytes.size() + kMaxGapBytes;
  }
  staging_ = HostBuffer(pinned, max_bytes);
  std::vector<Copy>& copies = staging_copies_;

  size_t used_bytes = 0;
  for (const Segment& segment : staged_) {
    const size_t gap =
        copies.empty() ? kMaxGapBytes
                       : segment.to.bytes - (direct_.back().to.bytes + direct_.back().bytes.size());
    if (gap < kMaxGapBytes) {
      used_bytes += gap;
      std::span<const u8>& run = direct_.back().bytes;
      run = {run.data(), run.size() + gap + segment.bytes.size()};
    } else {
      used_bytes = round_up(used_bytes, kMaxGapBytes);
      direct_.push_back({segment.to, {staging_.data() + used_bytes, segment.bytes.size()}});
    }
    for (size_t at = 0; at < segment.bytes.size(); at += kSliceBytes) {
      copies.push_back({staging_.data() + used_bytes + at, &segment.bytes[at],
                        std::min(kSliceBytes, segment.bytes.size() - at)});
    }
    used_bytes += segment.bytes.size();
  }
  return copy_in_groups(copies, copy_helpers(used_bytes), task_group, rank);
}

void Upload::enqueue(Workspace workspace, Stream stream) const {
  std::vector<Copy> copies;
  copies.reserve(direct_.size());
  for (const Segment& segment : direct_) {
    copies.push_back({workspace[segment.to], segment.bytes.data(), segment.bytes.size()});
  }
  if (copies.size() == 1) {
    copy_soon(copies[0], staged_.empty() || staging_.is_pinned(), stream);
  } else {
    driver::copy(copies, stream);
  }
  gather(reinterpret_cast<const GatherSlice*>(slices_.data()), slice_count_, workspace, stream);
}

}  // namespace pixrush::gpu
