#include "gpu/staging.hpp"

#include <algorithm>
#include <utility>

#include "core/stream_copy.hpp"
#include "gpu/gather.hpp"

namespace pixrush::gpu {
namespace {

// A thread copies about 5 GB/s and takes some 50 microseconds to wake, so each needs this much
// work.
constexpr size_t kBytesPerThread = kMiB;
// Eight threads fill the link. More only compete for memory.
constexpr size_t kMostCopyThreads = 8;
constexpr size_t kSliceBytes = 256 << 10;

bool is_packed(const ImageView& view) { return view.pitch_bytes == view.row_bytes(); }

}  // namespace

HostBuffer::HostBuffer(Pool& pinned, size_t bytes) : pinned_(pinned.try_lease(bytes)) {
  if (!pinned_) {
    pageable_ = allocate(MemoryKind::pageable, bytes);
  }
}

bool PinnedTest::operator()(std::span<const u8> bytes) {
  if (!last_.holds(bytes.data(), bytes.size())) {
    last_ = driver::locate(bytes.data());
  }
  // A caller may have registered only part of a buffer.
  return last_.kind == MemoryKind::pinned && last_.holds(bytes.data(), bytes.size());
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
  threads.for_each(slices.size(), std::min(total_bytes / kBytesPerThread, kMostCopyThreads),
                   [&](size_t i) { stream_copy(slices[i].to, slices[i].from, slices[i].bytes); });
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

void Upload::add(Offset<u8> to, std::span<const u8> bytes, bool pinned) {
  if (!bytes.empty()) {
    (pinned ? direct_ : staged_).push_back({to, bytes});
  }
}

// Takes the pinned buffers over, if they are many and small.
void Upload::plan_gather(Pool& pinned) {
  constexpr size_t kFewestBuffers = 4;
  // At 80 KB a file the kernel decodes 9% more, and at 400 KB the copy engine 10% more.
  constexpr size_t kLargestMeanBytes = 192 << 10;
  size_t total_bytes = 0;
  for (const Piece& piece : direct_) {
    total_bytes += piece.bytes.size();
  }
  if (direct_.size() < kFewestBuffers || total_bytes > direct_.size() * kLargestMeanBytes) {
    return;
  }
  slices_ = HostBuffer(
      pinned, (total_bytes / kGatherSliceBytes + 2 * direct_.size()) * sizeof(GatherSlice));
  if (!slices_.is_pinned()) {
    return;
  }
  for (const Piece& piece : std::exchange(direct_, {})) {
    for (size_t at = 0; at < piece.bytes.size();) {
      const u8* from = &piece.bytes[at];
      const size_t bytes =
          std::min(piece.bytes.size() - at,
                   kGatherSliceBytes - reinterpret_cast<size_t>(from) % kGatherSliceBytes);
      reinterpret_cast<GatherSlice*>(slices_.data())[slice_count_++] = {
          from, {piece.to.bytes + at}, static_cast<u32>(bytes)};
      at += bytes;
    }
  }
}

// Each copy costs the host microseconds, so neighbours keep their distance and go as one.
void Upload::stage(Pool& pinned, ThreadPool& threads) {
  constexpr size_t kLargestGapBytes = 128;
  plan_gather(pinned);
  size_t most_bytes = 0;
  for (const Piece& piece : staged_) {
    most_bytes += piece.bytes.size() + kLargestGapBytes;
  }
  staging_ = HostBuffer(pinned, most_bytes);
  std::vector<Copy> copies;
  size_t used_bytes = 0;
  for (const Piece& piece : staged_) {
    const size_t gap =
        copies.empty() ? kLargestGapBytes
                       : piece.to.bytes - (direct_.back().to.bytes + direct_.back().bytes.size());
    if (gap < kLargestGapBytes) {
      used_bytes += gap;
      std::span<const u8>& run = direct_.back().bytes;
      run = {run.data(), run.size() + gap + piece.bytes.size()};
    } else {
      used_bytes = round_up(used_bytes, kLargestGapBytes);
      direct_.push_back({piece.to, {staging_.data() + used_bytes, piece.bytes.size()}});
    }
    copies.push_back({staging_.data() + used_bytes, piece.bytes.data(), piece.bytes.size()});
    used_bytes += piece.bytes.size();
  }
  copy_on_host(copies, threads);
}

void Upload::enqueue(Workspace workspace, Stream stream) const {
  std::vector<Copy> copies;
  copies.reserve(direct_.size());
  for (const Piece& piece : direct_) {
    copies.push_back({workspace[piece.to], piece.bytes.data(), piece.bytes.size()});
  }
  driver::copy(copies, stream);
  gather(reinterpret_cast<const GatherSlice*>(slices_.data()), slice_count_, workspace, stream);
}

}  // namespace pixrush::gpu
