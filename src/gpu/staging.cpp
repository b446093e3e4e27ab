#include "gpu/staging.hpp"

#include <algorithm>
#include <cstring>
#include "core/knob.hpp"

namespace pixrush::gpu {
namespace {

// A thread copies about 6 GB/s and takes some 50 microseconds to wake, so each needs this much work.
constexpr size_t kBytesPerThread = kMiB;
// Eight threads fill the link. More only compete for memory.

constexpr size_t kSliceBytes = 256 << 10;
constexpr size_t kCacheLineBytes = 64;

bool is_packed(const ImageView& view) { return view.pitch_bytes == view.row_bytes(); }

}  // namespace

HostBuffer::HostBuffer(Pool& pinned, size_t bytes) : pinned_(pinned.try_lease(bytes)) {
  if (!pinned_) {
    pageable_ = allocate(MemoryKind::pageable, bytes);
  }
}

bool is_pinned(std::span<const u8> bytes) {
  // A caller may have registered only part of a buffer.
  return !bytes.empty() && driver::locate(&bytes.front()).kind == MemoryKind::pinned &&
         driver::locate(&bytes.back()).kind == MemoryKind::pinned;
}

void copy_on_host(std::span<const Copy> copies, ThreadPool& threads) {
  std::vector<Copy> slices;
  size_t total_bytes = 0;
  for (const Copy& copy : copies) {
    total_bytes += copy.bytes;
    for (size_t at = 0; at < copy.bytes; at += kSliceBytes) {
      slices.push_back({static_cast<u8*>(copy.to) + at, static_cast<const u8*>(copy.from) + at,
                        std::min(kSliceBytes, copy.bytes - at)});
    }
  }
  threads.for_each(slices.size(), std::min(total_bytes / kBytesPerThread, size_t(knob("COPY", 8))),
                   [&](size_t i) { std::memcpy(slices[i].to, slices[i].from, slices[i].bytes); });
}

void add_pixel_copies(const ImageView& to, const ImageView& from, std::vector<Copy>& copies) {
  if (is_packed(to) && is_packed(from)) {
    copies.push_back({to.data, from.data, from.packed_bytes()});
    return;
  }
  for (int y = 0; y < from.height; ++y) {
    copies.push_back({static_cast<u8*>(to.data) + y * to.pitch_bytes,
                      static_cast<const u8*>(from.data) + y * from.pitch_bytes, from.row_bytes()});
  }
}

void ImageTransfer::add(const ImageView& to, const ImageView& from) {
  if (is_packed(to) && is_packed(from)) {
    packed_.push_back({to.data, from.data, from.packed_bytes()});
  } else {
    pitched_.push_back({to.data, to.pitch_bytes, from.data, from.pitch_bytes, from.row_bytes(),
                        static_cast<size_t>(from.height)});
  }
}

void ImageTransfer::run(Lane& lane, const Event& fence) const {
  try {
    fence.hold_back(lane.stream());
    driver::copy(packed_, lane.stream());
    for (const RowCopy& rows : pitched_) {
      driver::copy_rows(rows, lane.stream());
    }
  } catch (...) {
    lane.drain_quietly();
    throw;
  }
  lane.drain();
}

void Upload::add(const Copy& copy, bool from_pinned) {
  if (copy.bytes > 0) {
    (from_pinned ? direct_ : staged_).push_back(copy);
  }
}

void Upload::enqueue(Pool& pinned, ThreadPool& threads, Stream stream) {
  size_t total_bytes = 0;
  for (const Copy& copy : staged_) {
    total_bytes += round_up(copy.bytes, kCacheLineBytes);
  }
  staging_ = HostBuffer(pinned, total_bytes);
  u8* next = staging_.data();
  for (Copy& copy : staged_) {
    direct_.push_back({copy.to, next, copy.bytes});
    copy.to = next;
    next += round_up(copy.bytes, kCacheLineBytes);
  }
  copy_on_host(staged_, threads);
  driver::copy(direct_, stream);
}

}  // namespace pixrush::gpu
