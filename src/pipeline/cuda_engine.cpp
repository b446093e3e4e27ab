#include <algorithm>
#include <cstring>

#include "core/knob.hpp"
#include "jpeg/decode/plan.hpp"
#include "pipeline/engines.hpp"

namespace pixrush::pipeline {
namespace {

#define kPartWeight static_cast<size_t>(knob("PART", 32) * kMiB)
#define kMostPartsInFlight static_cast<size_t>(knob("PARTS", 4))
constexpr size_t kOutputAlignment = 256;

// Roughly the GPU's time for an item, in units of a byte on the link.
size_t weight_of(const Item* item) {
  constexpr size_t kPixelsPerByte = 8;
  return item->bytes.size() + static_cast<size_t>(item->stored().width) * item->stored().height / kPixelsPerByte;
}

const jpeg::Header& jpeg_header(const Item* item) { return std::get<jpeg::Header>(item->header); }

jpeg::CudaPlan plan_for(std::span<Item* const> items, int multiprocessors) {
  std::vector<jpeg::CudaPlan::Image> images;
  images.reserve(items.size());
  for (const Item* item : items) {
    images.push_back({&jpeg_header(item), &item->target, item->pinned || gpu::is_pinned(item->bytes)});
  }
  return {images, multiprocessors};
}

}  // namespace

class CudaEngine::Part {
 public:
  Part(const Services& services, std::span<Item* const> items, const Destination& destination)
      : services_(&services), items_(items), plan_(plan_for(items, services.resources->multiprocessors)) {
    if (!destination.on_gpu) {
      for (const Item* item : items) {
        pixel_offsets_.push_back(pixel_bytes_);
        pixel_bytes_ += round_up(item->target.view.packed_bytes(), kOutputAlignment);
      }
    }
  }
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part() {
    if (lane_) {
      lane_->drain_quietly();
    }
  }

  // Pixels that are bound for the host wait at the start of the workspace.
  [[nodiscard]] size_t workspace_bytes() const { return pixel_bytes_ + plan_.workspace_bytes(); }

  void enqueue(gpu::Block workspace, const gpu::Fence& fence) {
    gpu::Resources& resources = *services_->resources;
    workspace_ = std::move(workspace);
    std::vector<ImageView> outputs;
    outputs.reserve(items_.size());
    for (size_t i = 0; i < items_.size(); ++i) {
      outputs.push_back(pixel_bytes_ > 0 ? staged_view(workspace_.get(), i) : items_[i]->target.view);
    }
    plan_.bind({workspace_.get() + pixel_bytes_}, outputs, upload_);
    const size_t report_bytes = items_.size() * sizeof(jpeg::Report);
    results_ = gpu::HostBuffer(resources.pinned, pixel_bytes_ + report_bytes);

    lane_ = resources.lanes.borrow();
    upload_.enqueue(resources.pinned, *services_->threads, lane_->stream());
    if (pixel_bytes_ == 0) {
      fence.event->hold_back(lane_->stream());
    }
    plan_.launch(lane_->stream());
    const std::array downloads = {gpu::Copy{results_.data() + pixel_bytes_, plan_.reports(), report_bytes},
                                  gpu::Copy{results_.data(), workspace_.get(), pixel_bytes_}};
    gpu::driver::copy(std::span(downloads).first(pixel_bytes_ > 0 ? 2 : 1), lane_->stream());
    lane_->seal();
  }

  void finish() {
    lane_->wait();
    lane_.reset();
    workspace_.reset();
    std::vector<gpu::Copy> copies;
    const auto* reports = reinterpret_cast<const jpeg::Report*>(results_.data() + pixel_bytes_);
    for (size_t i = 0; i < items_.size(); ++i) {
      Item& item = *items_[i];
      item.error = failure_of([&] { item.warning = jpeg::judge(jpeg_header(&item), reports[i]); });
      if (pixel_bytes_ > 0 && !item.error) {
        gpu::add_pixel_copies(item.target.view, staged_view(results_.data(), i), copies);
      }
    }
    gpu::copy_on_host(copies, *services_->threads);
  }

 private:
  [[nodiscard]] ImageView staged_view(u8* base, size_t index) const {
    return gpu::packed_at(base + pixel_offsets_[index], items_[index]->target.view);
  }

  const Services* services_;
  std::span<Item* const> items_;
  jpeg::CudaPlan plan_;
  std::vector<size_t> pixel_offsets_;
  size_t pixel_bytes_ = 0;
  gpu::Block workspace_;
  gpu::Upload upload_;
  gpu::HostBuffer results_;
  std::shared_ptr<gpu::Lane> lane_;  // While the GPU may be using the memory above.
};

std::optional<Error> cuda_refusal(const Item& item) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    return jpeg::cuda_refusal(*header);
  }
  return Error(ErrorKind::unsupported, "the cuda engine does not take PNG");
}

CudaEngine::CudaEngine(const Services& services, const Destination& destination)
    : services_(&services), destination_(&destination) {}

CudaEngine::~CudaEngine() = default;

void CudaEngine::enqueue(std::span<Item* const> items) {
  size_t weight_left = 0;
  for (const Item* item : items) {
    weight_left += weight_of(item);
  }
  while (!items.empty()) {
    const size_t even_share = weight_left / divide_up(weight_left, kPartWeight);
    size_t count = 0;
    size_t weight = 0;
    while (weight < even_share) {
      weight += weight_of(items[count++]);
    }
    enqueue_part(items.first(count));
    items = items.subspan(count);
    weight_left -= weight;
  }
}

void CudaEngine::finish() {
  while (!in_flight_.empty()) {
    finish_oldest();
  }
}

void CudaEngine::enqueue_part(std::span<Item* const> items) {
  auto part = std::make_unique<Part>(*services_, items, *destination_);
  const size_t bytes = part->workspace_bytes();
  const size_t most_bytes = services_->resources->workspace.most_bytes();
  if (items.size() > 1 && bytes > most_bytes / 2) {  // Leave room for a second part to overlap.
    part.reset();
    enqueue_part(items.first(items.size() / 2));
    enqueue_part(items.subspan(items.size() / 2));
  } else if (bytes > most_bytes) {
    items[0]->error = Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", bytes,
                                                         " bytes for this image, and has ", most_bytes));
  } else {
    part->enqueue(lease_workspace(bytes), destination_->fence);
    in_flight_.push_back(std::move(part));
  }
}

// A call waits for other calls only once it holds nothing itself, so they cannot deadlock.
gpu::Block CudaEngine::lease_workspace(size_t bytes) {
  gpu::Pool& pool = services_->resources->workspace;
  while (!in_flight_.empty()) {
    if (in_flight_.size() < kMostPartsInFlight) {
      if (gpu::Block block = pool.try_lease(bytes)) {
        return block;
      }
    }
    finish_oldest();
  }
  return pool.lease(bytes);
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
