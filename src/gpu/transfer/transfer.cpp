#include "gpu/transfer/transfer.hpp"

#include <algorithm>
#include <deque>

#include "gpu/transfer/launch.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::gpu {
namespace {

// PCIe carries one chunk while the host packs the next. Smaller chunks lose more to the driver's
// calls than they gain by starting sooner.
constexpr size_t kBytesPerChunk = 4 * kMiB;
// The maximum number of chunks in each of the two stages.
constexpr size_t kChunksAhead = 4;

// A copy on the host has no link to bound it, so it takes more threads than staging does.
constexpr size_t kHostBytesPerHelper = 256 << 10;
constexpr size_t kMaxHostHelpers = 15;

enum class Direction { up, down };

struct TransferContext {
  Resources* resources;
  const Event* fence;
  CancelToken* cancel;
  TaskGroup task_group{resources->helpers};

  void wait_for_fence(Stream stream) const {
    if (fence != nullptr) {
      fence->stream_wait(stream);
    }
  }
};

size_t bytes_in(std::span<const PixelCopy> bands) {
  size_t bytes = 0;
  for (const PixelCopy& band : bands) {
    bytes += band.from.packed_bytes();
  }
  return bytes;
}

// Bands that cross PCIe in one copy, packed in pinned memory. Unless they have the same layout on
// the GPU, the workspace mirrors that memory, and a kernel copies between the workspace and the
// images.
class Chunk {
 public:
  // Takes its bands from the front of `waiting`.
  Chunk(TransferContext& context, Direction direction, std::span<const PixelCopy>& waiting)
      : context_(&context), direction_(direction), in_flight_work_(*context.resources) {
    const size_t max_bytes =
        std::min(kBytesPerChunk, context.resources->workspace.max_bytes() / (2 * kChunksAhead));
    do {
      const ImageView& view = gpu_side(waiting[offsets_.size()]);
      offsets_.push_back(round_up(pixel_bytes_, size_of(view.dtype)));
      has_gaps_ = has_gaps_ || offsets_.back() != pixel_bytes_;
      needs_kernel_ = needs_kernel_ || !is_packed(view) || has_gaps_ ||
                      address_of(view) != address_of(gpu_side(waiting[0])) + pixel_bytes_;
      pixel_bytes_ = offsets_.back() + view.packed_bytes();
    } while (offsets_.size() < waiting.size() && all_bytes() < max_bytes);
    // The driver refuses a copy that runs on from one allocation into its neighbour.
    const void* first = gpu_side(waiting[0]).data;
    needs_kernel_ = needs_kernel_ || !driver::locate(first).holds(first, pixel_bytes_);
    bands_ = waiting.first(offsets_.size());
    waiting = waiting.subspan(offsets_.size());
    staging_ = HostBuffer(context.resources->pinned, all_bytes());
  }

  // A chunk is transferred in two stages, one on the host and one on the GPU. advance() ends the
  // first stage and starts the second.
  void begin() { direction_ == Direction::up ? start_host() : start_gpu(); }
  void advance() {
    if (direction_ == Direction::up) {
      finish_host();
      start_gpu();
    } else {
      in_flight_work_.synchronize();
      start_host();
    }
  }
  void end() { direction_ == Direction::up ? in_flight_work_.synchronize() : finish_host(); }

 private:
  static std::uintptr_t address_of(const ImageView& view) {
    return reinterpret_cast<std::uintptr_t>(view.data);
  }
  [[nodiscard]] const ImageView& gpu_side(const PixelCopy& band) const {
    return direction_ == Direction::up ? band.to : band.from;
  }
  // The kernel's list follows the pixels.
  [[nodiscard]] size_t list_offset() const { return round_up(pixel_bytes_, alignof(PixelCopy)); }
  [[nodiscard]] size_t list_bytes() const { return offsets_.size() * sizeof(PixelCopy); }
  [[nodiscard]] size_t all_bytes() const { return list_offset() + list_bytes(); }

  // Returns the copy of a band into or out of the packed pixels at `memory`.
  [[nodiscard]] PixelCopy packed_copy(size_t index, u8* memory, bool into) const {
    const PixelCopy& band = bands_[index];
    const ImageView packed = packed_at(memory + offsets_[index], band.from);
    return into ? PixelCopy{packed, band.from} : PixelCopy{band.to, packed};
  }

  void start_host() {
    host_copy_ = context_->task_group.begin(
        bands_.size(), std::min(copy_helpers(pixel_bytes_), bands_.size()), [this](size_t index) {
          copy_pixels(packed_copy(index, staging_.data(), direction_ == Direction::up));
        });
  }
  void finish_host() { host_copy_.finish(*context_->cancel); }

  void start_gpu() {
    const size_t bytes = needs_kernel_ ? all_bytes() : 0;
    in_flight_work_.start(bytes, [this](Workspace workspace, Stream stream) {
      context_->wait_for_fence(stream);
      u8* host = staging_.data();
      u8* gpu = needs_kernel_ ? workspace.base : static_cast<u8*>(gpu_side(bands_[0]).data);
      if (needs_kernel_) {
        for (size_t i = 0; i < bands_.size(); ++i) {
          std::construct_at(reinterpret_cast<PixelCopy*>(host + list_offset()) + i,
                            packed_copy(i, gpu, direction_ == Direction::down));
        }
        if (has_gaps_ && direction_ == Direction::down) {  // The gaps are downloaded too.
          driver::clear(gpu, pixel_bytes_, stream);
        }
        const size_t first = direction_ == Direction::up ? 0 : list_offset();
        driver::copy_one({gpu + first, host + first, all_bytes() - first}, stream);
        rearrange(reinterpret_cast<const PixelCopy*>(gpu + list_offset()), bands_.size(), stream);
      } else if (direction_ == Direction::up) {
        driver::copy_one({gpu, host, pixel_bytes_}, stream);
      }
      if (direction_ == Direction::down) {
        driver::copy_one({host, gpu, pixel_bytes_}, stream);
      }
    });
  }

  TransferContext* context_;
  Direction direction_;
  std::span<const PixelCopy> bands_;
  std::vector<size_t> offsets_;
  size_t pixel_bytes_ = 0;
  bool has_gaps_ = false;  // Gaps between bands align the wider samples.
  bool needs_kernel_ = false;
  HostBuffer staging_;
  TaskGroup::ParallelFor host_copy_;
  InFlightWork in_flight_work_;
};

void transfer_in_chunks(TransferContext& context, Direction direction,
                        std::span<const PixelCopy> bands) {
  std::deque<Chunk> chunks;
  size_t advanced = 0;
  while (!bands.empty() || !chunks.empty()) {
    context.cancel->check();
    if (!bands.empty() && chunks.size() - advanced < kChunksAhead) {
      chunks.emplace_back(context, direction, bands).begin();
    } else if (advanced < std::min(chunks.size(), kChunksAhead)) {
      chunks[advanced++].advance();
    } else {
      chunks.front().end();
      chunks.pop_front();
      --advanced;
    }
  }
}

void copy_within_gpu(TransferContext& context, std::span<const PixelCopy> bands) {
  const size_t max_bands =
      std::max<size_t>(context.resources->workspace.max_bytes() / 2 / sizeof(PixelCopy), 1);
  while (!bands.empty()) {
    const std::span<const PixelCopy> batch = bands.first(std::min(bands.size(), max_bands));
    InFlightWork in_flight(*context.resources);
    in_flight.start(batch.size_bytes(), [&](Workspace workspace, Stream stream) {
      driver::copy_one({workspace.base, batch.data(), batch.size_bytes()}, stream);
      context.wait_for_fence(stream);
      rearrange(reinterpret_cast<const PixelCopy*>(workspace.base), batch.size(), stream);
    });
    in_flight.synchronize();
    bands = bands.subspan(batch.size());
  }
}

}  // namespace

void Transfer::add(const PixelCopy& copy, MemoryKind to, MemoryKind from) {
  using enum MemoryKind;
  // The driver spends some 3 microseconds on each copy, in which the host could pack this much.
  constexpr size_t kMinDirectBytes = 128 << 10;
  const size_t bytes = copy.from.packed_bytes();
  if ((to == device || from == device) && to != pageable && from != pageable &&
      is_packed(copy.to) && is_packed(copy.from) && bytes >= kMinDirectBytes) {
    direct_.push_back({copy.to.data, copy.from.data, bytes});
    return;
  }
  host_touches_pinned_ = host_touches_pinned_ || to == pinned || from == pinned;
  if (to == device) {
    add_bands(copy, from == device ? on_gpu_ : up_);
  } else {
    add_bands(copy, from == device ? down_ : on_host_);
  }
}

void Transfer::run(Resources& resources, const Event* fence, CancelToken& cancel) const {
  TransferContext context{&resources, fence, &cancel};
  InFlightWork direct(resources);
  if (!direct_.empty()) {
    direct.start(0, [&](Workspace /*workspace*/, Stream stream) {
      context.wait_for_fence(stream);
      driver::copy(direct_, stream);
    });
  }
  if (host_touches_pinned_ && fence != nullptr) {
    fence->wait();
  }
  transfer_in_chunks(context, Direction::up, up_);
  transfer_in_chunks(context, Direction::down, down_);
  copy_within_gpu(context, on_gpu_);
  context.task_group
      .begin(on_host_.size(),
             std::min({bytes_in(on_host_) / kHostBytesPerHelper, kMaxHostHelpers, on_host_.size()}),
             [this](size_t index) { copy_pixels(on_host_[index]); })
      .finish(cancel);
  if (!direct_.empty()) {
    direct.synchronize();
  }
}

}  // namespace pixrush::gpu
