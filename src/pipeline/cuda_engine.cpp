#include <algorithm>
#include <array>
#include <tuple>

#include "jpeg/decode/plan.hpp"
#include "pipeline/engines.hpp"

namespace pixrush::pipeline {
namespace {

// Submitted calls overlap each other, and large parts make the best use of the GPU. A call that is
// waited for has only its own parts to overlap, so they are small.
constexpr size_t kSubmittedPartWeight = 96 * kMiB;
constexpr size_t kBlockingPartWeight = 16 * kMiB;
constexpr size_t kMostPartsInFlight = 8;
// One uploads, one is walked and one is decoded.
constexpr size_t kLeastPartsInWorkspace = 3;

const jpeg::Header& jpeg_header(const Item* item) { return std::get<jpeg::Header>(item->header); }

std::vector<jpeg::CudaPlan::Image> images_of(std::span<Item* const> items, bool on_gpu) {
  gpu::PinnedTest is_pinned;
  std::vector<jpeg::CudaPlan::Image> images;
  images.reserve(items.size());
  for (const Item* item : items) {
    pixel::Target target = item->target;
    target.view = on_gpu ? target.view : gpu::packed_at(nullptr, target.view);
    images.push_back(
        {&jpeg_header(item), target, item->file.is_pinned() || is_pinned(item->bytes)});
  }
  return images;
}

}  // namespace

class CudaEngine::Part {
 public:
  Part(const Services& services, std::span<Item* const> items, const Call& call)
      : services_(&services),
        call_(&call),
        items_(items),
        plan_(images_of(items, call.on_gpu), services.resources->multiprocessors, upload_) {}
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part() {
    if (lane_) {
      std::ignore = failure_of([this] { lane_->wait(); });
      services_->resources->workspace.release(*lane_);
    }
  }

  [[nodiscard]] size_t workspace_bytes() const { return plan_.workspace_bytes(); }

  void stage() {
    gpu::Pool& pinned = services_->resources->pinned;
    upload_.stage(pinned, *services_->threads);
    results_ = gpu::HostBuffer(pinned, reports_offset() + report_bytes());
  }

  void enqueue() {
    const std::shared_ptr<gpu::Lane> lane = services_->resources->lanes.borrow();
    services_->resources->workspace.run(workspace_bytes(), lane, [&](gpu::Workspace workspace) {
      upload_.enqueue(workspace, lane->stream());
      if (call_->on_gpu) {
        call_->fence.event->hold_back(lane->stream());
      }
      plan_.launch(workspace, lane->stream());
      const std::array downloads = {
          gpu::Copy{reports(), workspace[plan_.reports()], report_bytes()},
          gpu::Copy{results_.data(), workspace[plan_.staged_outputs()],
                    plan_.staged_output_bytes()}};
      gpu::driver::copy(std::span(downloads).first(call_->on_gpu ? 1 : 2), lane->stream());
    });
    lane_ = lane;
  }

  void finish() {
    if (call_->turn) {
      lane_->wait();
    } else {
      lane_->wait_attentively();
    }
    services_->resources->workspace.release(*std::exchange(lane_, nullptr));
    std::vector<gpu::Copy> copies;
    for (size_t i = 0; i < items_.size(); ++i) {
      Item& item = *items_[i];
      item.error =
          failure_of([&] { item.warning = jpeg::judge(jpeg_header(&item), reports()[i]); });
      if (!call_->on_gpu && !item.error) {
        const ImageView& view = item.target.view;
        gpu::add_pixel_copies(
            view, gpu::packed_at(results_.data() + plan_.place_among_staged(i), view), copies);
      }
    }
    gpu::copy_on_host(copies, *services_->threads);
  }

 private:
  [[nodiscard]] size_t reports_offset() const {
    return round_up(plan_.staged_output_bytes(), alignof(jpeg::Report));
  }
  [[nodiscard]] size_t report_bytes() const { return items_.size() * sizeof(jpeg::Report); }
  [[nodiscard]] jpeg::Report* reports() const {
    return reinterpret_cast<jpeg::Report*>(results_.data() + reports_offset());
  }

  const Services* services_;
  const Call* call_;
  std::span<Item* const> items_;
  gpu::Upload upload_;
  jpeg::CudaPlan plan_;
  gpu::HostBuffer results_;  // The pixels that are bound for the host, and then the reports.
  std::shared_ptr<gpu::Lane> lane_;  // While the GPU may be using the memory above.
};

std::optional<Error> cuda_refusal(const Item& item) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    return jpeg::cuda_refusal(*header);
  }
  return Error(ErrorKind::unsupported, "the cuda engine does not take PNG");
}

CudaEngine::CudaEngine(const Services& services, const Call& call)
    : services_(&services), call_(&call) {}

CudaEngine::~CudaEngine() = default;

void CudaEngine::enqueue(std::span<Item* const> items) {
  size_t weight_left = 0;
  for (const Item* item : items) {
    weight_left += item->weight();
  }
  while (!items.empty()) {
    const size_t even_share =
        weight_left /
        divide_up(weight_left, call_->turn ? kSubmittedPartWeight : kBlockingPartWeight);
    size_t count = 0;
    size_t weight = 0;
    while (weight < even_share) {
      weight += items[count++]->weight();
    }
    prepare(items.first(count));
    items = items.subspan(count);
    weight_left -= weight;
  }
  start_prepared();
  if (call_->turn) {
    call_->turn->pass();
  }
}

void CudaEngine::finish() {
  while (!in_flight_.empty()) {
    finish_oldest();
  }
}

void CudaEngine::prepare(std::span<Item* const> items) {
  auto part = std::make_unique<Part>(*services_, items, *call_);
  const size_t bytes = part->workspace_bytes();
  const size_t most_bytes = services_->resources->workspace.most_bytes();
  if (items.size() > 1 && bytes > most_bytes / kLeastPartsInWorkspace) {
    part.reset();
    prepare(items.first(items.size() / 2));
    prepare(items.subspan(items.size() / 2));
  } else if (bytes > most_bytes) {
    items[0]->error =
        Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", bytes,
                                           " bytes for this image, and has ", most_bytes));
  } else {
    part->stage();
    prepared_.push_back(std::move(part));
    // Until its turn has come, a call has time to prepare further parts.
    if (!call_->turn || call_->turn->has_come() || prepared_.size() == kMostPartsInFlight) {
      start_prepared();
    }
  }
}

void CudaEngine::start_prepared() {
  if (call_->turn && !prepared_.empty()) {
    call_->turn->wait();
  }
  for (std::unique_ptr<Part>& part : std::exchange(prepared_, {})) {
    if (in_flight_.size() == kMostPartsInFlight) {
      finish_oldest();
    }
    part->enqueue();
    in_flight_.push_back(std::move(part));
  }
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
