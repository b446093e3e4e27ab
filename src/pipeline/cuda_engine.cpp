#include <algorithm>
#include <array>
#include "gpu/flight.hpp"
#include "gpu/transfer.hpp"
#include "jpeg/decode/plan.hpp"
#include "jpeg/decode/verdict.hpp"
#include "pipeline/engines.hpp"

namespace pixrush::pipeline {
namespace {

// Submitted calls overlap each other, and large parts make the best use of the GPU. A call that is
// waited for has only its own parts to overlap, so they are small.
constexpr size_t kSubmittedPartWeight = 96 * kMiB;
constexpr size_t kMostBlockingPartWeight = 16 * kMiB;
constexpr size_t kLeastBlockingPartWeight = 4 * kMiB;
// With two the helpers run dry, and a batch of small files takes 8% longer.
constexpr size_t kMostPartsPrepared = 4;
constexpr size_t kMostPartsInFlight = 8;
// One uploads, one is walked and one is decoded.
constexpr size_t kLeastPartsInWorkspace = 3;

// Nothing overlaps the staging of a blocking call's first part, or the kernels of its last. So its
// parts grow from the start, and shrink toward the end. That decodes a third more small files.
size_t next_part_weight(size_t weight_done, size_t weight_left, bool small) {
  const size_t most = small ? std::clamp(std::min(weight_done, weight_left / 2),
                                         kLeastBlockingPartWeight, kMostBlockingPartWeight)
                            : kSubmittedPartWeight;
  return weight_left / divide_up(weight_left, most);
}

const jpeg::Header& jpeg_header(const Item* item) { return std::get<jpeg::Header>(item->header); }

std::vector<jpeg::CudaPlan::Image> images_of(std::span<Item* const> items, bool on_gpu) {
  gpu::PinnedTest is_pinned;
  std::vector<jpeg::CudaPlan::Image> images;
  images.reserve(items.size());
  for (const Item* item : items) {
    pixel::Target target = item->target;
    target.view = on_gpu ? target.view : packed_at(nullptr, target.view);
    images.push_back(
        {&jpeg_header(item), target, item->file.is_pinned() || is_pinned(item->bytes)});
  }
  return images;
}

}  // namespace

class CudaEngine::Part {
 public:
  Part(CudaEngine& engine, std::span<Item* const> items)
      : engine_(&engine),
        items_(items),
        plan_(images_of(items, on_gpu()), engine.resources_->multiprocessors, upload_),
        flight_(*engine.resources_) {}

  [[nodiscard]] size_t workspace_bytes() const { return plan_.workspace_bytes(); }

  void begin_staging() {
    gpu::Pool& pinned = engine_->resources_->pinned;
    staging_ = upload_.stage(pinned, engine_->crew_);
    results_ = gpu::HostBuffer(pinned, reports_offset() + report_bytes());
  }
  [[nodiscard]] bool is_staged() const { return staging_.done(); }
  void finish_staging() { staging_.finish(*engine_->interruption_); }

  void start() {
    flight_.start(workspace_bytes(), [&](gpu::Workspace workspace, Stream stream) {
      upload_.enqueue(workspace, stream);
      for (const gpu::Event* event : engine_->events_) {
        event->hold_back(stream);
      }
      plan_.launch(workspace, stream);
      const std::array downloads = {
          gpu::Copy{reports(), workspace[plan_.reports()], report_bytes()},
          gpu::Copy{results_.data(), workspace[plan_.staged_outputs()],
                    plan_.staged_output_bytes()}};
      gpu::driver::copy(std::span(downloads).first(on_gpu() ? 1 : 2), stream);
    });
  }

  void finish() {
    using enum gpu::MemoryKind;
    flight_.land(!engine_->call_->turn);
    gpu::Transfer to_targets;
    for (size_t i = 0; i < items_.size(); ++i) {
      Item& item = *items_[i];
      item.error =
          failure_of([&] { item.warning = jpeg::judge(jpeg_header(&item), reports()[i]); });
      if (!on_gpu() && !item.error) {
        const ImageView& view = item.target.view;
        to_targets.add({view, packed_at(results_.data() + plan_.place_among_staged(i), view)},
                       pageable, pageable);
      }
    }
    if (!on_gpu()) {
      to_targets.run(*engine_->resources_, nullptr, *engine_->interruption_);
    }
  }

 private:
  [[nodiscard]] bool on_gpu() const { return engine_->call_->on_gpu; }
  [[nodiscard]] size_t reports_offset() const {
    return round_up(plan_.staged_output_bytes(), alignof(jpeg::Report));
  }
  [[nodiscard]] size_t report_bytes() const { return items_.size() * sizeof(jpeg::Report); }
  [[nodiscard]] jpeg::Report* reports() const {
    return reinterpret_cast<jpeg::Report*>(results_.data() + reports_offset());
  }

  CudaEngine* engine_;
  std::span<Item* const> items_;
  gpu::Upload upload_;
  jpeg::CudaPlan plan_;
  gpu::HostBuffer results_;  // The pixels that are bound for the host, and then the reports.
  Crew::Chore staging_;
  gpu::Flight flight_;
};

std::optional<Error> cuda_refusal(const Item& item) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    return jpeg::cuda_refusal(*header);
  }
  return Error(ErrorKind::unsupported, "the cuda engine does not take PNG");
}

CudaEngine::CudaEngine(const Services& services, const Call& call,
                       std::span<const gpu::Event* const> events, Interruption& interruption)
    : resources_(services.resources.get()),
      call_(&call),
      events_(events),
      interruption_(&interruption),
      crew_(resources_->helpers) {}

CudaEngine::~CudaEngine() = default;

void CudaEngine::enqueue(std::span<Item* const> items) {
  size_t weight_left = 0;
  // A part with a progressive file lasts as long as that file's longest scan, however small it is.
  bool small_parts = !call_->turn;
  for (const Item* item : items) {
    weight_left += item->weight();
    small_parts = small_parts && jpeg_header(item).kind != FileKind::jpeg_progressive;
  }
  for (size_t weight_done = 0; !items.empty();) {
    const size_t even_share = next_part_weight(weight_done, weight_left, small_parts);
    size_t count = 0;
    size_t weight = 0;
    while (weight < even_share) {
      weight += items[count++]->weight();
    }
    prepare(items.first(count));
    items = items.subspan(count);
    weight_done += weight;
    weight_left -= weight;
  }
  // Until its turn has come, a call has time to stage all that it has prepared.
  for (size_t i = 0; i < prepared_.size() && !turn_has_come(); ++i) {
    prepared_[i]->finish_staging();
  }
  while (!prepared_.empty()) {
    start_oldest();
  }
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
  auto part = std::make_unique<Part>(*this, items);
  const size_t bytes = part->workspace_bytes();
  const size_t most_bytes = resources_->workspace.most_bytes();
  if (items.size() > 1 && bytes > most_bytes / kLeastPartsInWorkspace) {
    part.reset();
    prepare(items.first(items.size() / 2));
    prepare(items.subspan(items.size() / 2));
  } else if (bytes > most_bytes) {
    items[0]->error =
        Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", bytes,
                                           " bytes for this image, and has ", most_bytes));
  } else {
    // Helpers stage it while this thread plans the next.
    part->begin_staging();
    prepared_.push_back(std::move(part));
    while (prepared_.size() == kMostPartsPrepared ||
           (!prepared_.empty() && prepared_.front()->is_staged() && turn_has_come())) {
      start_oldest();
    }
  }
}

void CudaEngine::start_oldest() {
  prepared_.front()->finish_staging();
  if (call_->turn) {
    call_->turn->wait(*interruption_);
  }
  if (in_flight_.size() == kMostPartsInFlight) {
    finish_oldest();
  }
  prepared_.front()->start();
  in_flight_.push_back(std::move(prepared_.front()));
  prepared_.pop_front();
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
