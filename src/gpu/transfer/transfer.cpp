#include "gpu/transfer/transfer.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "gpu/memory/in_flight_work.hpp"
#include "gpu/transfer/rearrange.hpp"
#include "gpu/transfer/staging.hpp"

namespace pixrush::gpu {
namespace {

// PCIe carries one chunk while the host packs the next. Smaller chunks lose more to the driver's
// calls than they gain by starting sooner.
constexpr size_t kLoadBytes = 4 * kMiB;
// The maximum number of chunks in each of the two stages.
constexpr size_t kLoadsAhead = 4;

enum class Way { up, down };

struct Route {
  Resources* resources;
  const Event* fence;
  CancelToken* cancel;
  TaskGroup task_group{resources->helpers};

  void follow_fence(Stream stream) const {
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
class Load {
 public:
  // Takes its bands from the front of `waiting`.
  Load(Route& route, Way way, std::span<const PixelCopy>& waiting)
      : route_(&route), way_(way), in_flight_work_(*route.resources) {
    const size_t max_bytes =
        std::min(kLoadBytes, route.resources->workspace.max_bytes() / (2 * kLoadsAhead));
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
    staging_ = HostBuffer(route.resources->pinned, all_bytes());
  }

  // A chunk is transferred in two stages, one on the host and one on the GPU. advance() ends the
  // first stage and starts the second.
  void begin() { way_ == Way::up ? start_host() : start_gpu(); }
  void turn() {
    if (way_ == Way::up) {
      finish_host();
      start_gpu();
    } else {
      in_flight_work_.synchronize(true);
      start_host();
    }
  }
  void end() { way_ == Way::up ? in_flight_work_.synchronize(true) : finish_host(); }

 private:
  static std::uintptr_t address_of(const ImageView& view) {
    return reinterpret_cast<std::uintptr_t>(view.data);
  }
  [[nodiscard]] const ImageView& gpu_side(const PixelCopy& band) const {
    return way_ == Way::up ? band.to : band.from;
  }
  // The kernel's list follows the pixels.
  [[nodiscard]] size_t list_offset() const { return round_up(pixel_bytes_, alignof(PixelCopy)); }
  [[nodiscard]] size_t list_bytes() const { return offsets_.size() * sizeof(PixelCopy); }
  [[nodiscard]] size_t all_bytes() const { return list_offset() + list_bytes(); }

  // Returns the copy of a band into or out of the packed pixels at `memory`.
  [[nodiscard]] PixelCopy leg(size_t index, u8* memory, bool into) const {
    const PixelCopy& band = bands_[index];
    const ImageView packed = packed_at(memory + offsets_[index], band.from);
    return into ? PixelCopy{packed, band.from} : PixelCopy{band.to, packed};
  }

  void start_host() {
    chore_ = route_->task_group.begin(
        bands_.size(), copy_helpers(pixel_bytes_),
        [this](size_t index) { copy_pixels(leg(index, staging_.data(), way_ == Way::up)); });
  }
  void finish_host() { chore_.finish(*route_->cancel); }

  void start_gpu() {
    in_flight_work_.start(needs_kernel_ ? all_bytes() : 0, [this](Workspace workspace,
                                                                  Stream stream) {
      route_->follow_fence(stream);
      u8* host = staging_.data();
      u8* gpu = needs_kernel_ ? workspace.base : static_cast<u8*>(gpu_side(bands_[0]).data);
      const auto copy = [stream](const Copy& what) { driver::copy({&what, 1}, stream); };
      if (needs_kernel_) {
        for (size_t i = 0; i < bands_.size(); ++i) {
          std::construct_at(reinterpret_cast<PixelCopy*>(host + list_offset()) + i,
                            leg(i, gpu, way_ == Way::down));
        }
        if (has_gaps_ && way_ == Way::down) {  // The gaps are downloaded too.
          driver::clear(gpu, pixel_bytes_, stream);
        }
        const size_t first = way_ == Way::up ? 0 : list_offset();
        copy({gpu + first, host + first, all_bytes() - first});
        rearrange(reinterpret_cast<const PixelCopy*>(gpu + list_offset()), bands_.size(), stream);
      } else if (way_ == Way::up) {
        copy({gpu, host, pixel_bytes_});
      }
      if (way_ == Way::down) {
        copy({host, gpu, pixel_bytes_});
      }
    });
  }

  Route* route_;
  Way way_;
  std::span<const PixelCopy> bands_;
  std::vector<size_t> offsets_;
  size_t pixel_bytes_ = 0;
  bool has_gaps_ = false;  // Gaps between bands align the wider samples.
  bool needs_kernel_ = false;
  HostBuffer staging_;
  TaskGroup::ParallelFor chore_;
  InFlightWork in_flight_work_;
};

void cross_link(Route& route, Way way, std::span<const PixelCopy> bands) {
  std::deque<Load> loads;
  size_t turned = 0;
  while (!bands.empty() || !loads.empty()) {
    route.cancel->check();
    if (!bands.empty() && loads.size() - turned < kLoadsAhead) {
      loads.emplace_back(route, way, bands).begin();
    } else if (turned < std::min(loads.size(), kLoadsAhead)) {
      loads[turned++].turn();
    } else {
      loads.front().end();
      loads.pop_front();
      --turned;
    }
  }
}

void copy_within_gpu(Route& route, std::span<const PixelCopy> bands) {
  const size_t max_bands =
      std::max<size_t>(route.resources->workspace.max_bytes() / 2 / sizeof(PixelCopy), 1);
  while (!bands.empty()) {
    const std::span<const PixelCopy> some = bands.first(std::min(bands.size(), max_bands));
    InFlightWork in_flight(*route.resources);
    in_flight.start(some.size_bytes(), [&](Workspace workspace, Stream stream) {
      const Copy list{workspace.base, some.data(), some.size_bytes()};
      driver::copy({&list, 1}, stream);
      route.follow_fence(stream);
      rearrange(reinterpret_cast<const PixelCopy*>(workspace.base), some.size(), stream);
    });
    in_flight.synchronize(true);
    bands = bands.subspan(some.size());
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
  Route route{&resources, fence, &cancel};
  InFlightWork direct(resources);
  if (!direct_.empty()) {
    direct.start(0, [&](Workspace /*workspace*/, Stream stream) {
      route.follow_fence(stream);
      driver::copy(direct_, stream);
    });
  }
  if (host_touches_pinned_ && fence != nullptr) {
    fence->wait();
  }
  cross_link(route, Way::up, up_);
  cross_link(route, Way::down, down_);
  copy_within_gpu(route, on_gpu_);
  route.task_group
      .begin(on_host_.size(), copy_helpers(bytes_in(on_host_)),
             [this](size_t index) { copy_pixels(on_host_[index]); })
      .finish(cancel);
  if (!direct_.empty()) {
    direct.synchronize(true);
  }
}

}  // namespace pixrush::gpu
