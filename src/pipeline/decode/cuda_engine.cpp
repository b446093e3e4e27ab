#include <algorithm>
#include <array>
#include <iterator>
#include <variant>

#include "formats/jpeg/decode/plan.hpp"
#include "formats/jpeg/decode/status.hpp"
#include "formats/png/decode/plan.hpp"
#include "formats/png/decode/status.hpp"
#include "gpu/memory/in_flight_work.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/engines.hpp"

namespace pixrush::pipeline {
namespace {

// Submitted calls overlap each other, and large parts make the best use of the GPU. A call that is
// waited for has only its own parts to overlap, so they are small.
constexpr size_t kSubmittedPartWeight = 96 * kMiB;
constexpr size_t kMaxBlockingPartWeight = 16 * kMiB;
constexpr size_t kMinBlockingPartWeight = 4 * kMiB;
// With two the helpers run dry, and a batch of small files takes 8% longer.
constexpr size_t kMaxPartsPrepared = 4;
constexpr size_t kMaxPartsInFlight = 8;
// One uploads, one is walked and one is decoded.
constexpr size_t kMinPartsInWorkspace = 3;

// Nothing overlaps the staging of a blocking call's first part, or the kernels of its last. So its
// parts grow from the start, and shrink toward the end. That decodes a third more small files.
size_t next_part_weight(size_t weight_done, size_t weight_left, size_t scale) {
  const size_t most = std::clamp(std::min(weight_done, weight_left / 2),
                                 scale * kMinBlockingPartWeight, scale * kMaxBlockingPartWeight);
  return weight_left / divide_up(weight_left, std::min(most, kSubmittedPartWeight));
}

constexpr size_t kPngPartScale = 5;
constexpr size_t kLargestPartScale = kSubmittedPartWeight / kMinBlockingPartWeight;

// A part lasts as long as the serial walks through its files, however small it is. Those of PNG are
// long, and those of progressive JPEG far longer.
size_t part_scale_for(const Item* item) {
  const auto* header = std::get_if<jpeg::Header>(&item->header);
  if (header == nullptr) {
    return kPngPartScale;
  }
  return header->kind == FileKind::jpeg_progressive ? kLargestPartScale : 1;
}

using DecodePlan = std::variant<jpeg::CudaPlan, png::CudaPlan>;

}  // namespace

// Files of one format. Pixels that are bound for the host lie at the start of its workspace,
// packed.
class CudaEngine::Part {
 public:
  Part(CudaEngine& engine, std::span<Item* const> items)
      : engine_(&engine),
        items_(items),
        plan_(items[0]->is_jpeg() ? plan<jpeg::CudaPlan, jpeg::Header>()
                                  : plan<png::CudaPlan, png::Header>()),
        in_flight_work_(*engine.resources_) {}

  [[nodiscard]] size_t workspace_bytes() const {
    return std::visit([](const auto& plan) { return plan.workspace_bytes(); }, plan_);
  }

  [[nodiscard]] std::span<Item* const> items() const { return items_; }

  void begin_staging() {
    gpu::Pool& pinned = engine_->resources_->pinned;
    staging_ = upload_.stage(pinned, engine_->task_group_);
    results_ = gpu::HostBuffer(pinned, reports_offset() + report_bytes_);
  }
  [[nodiscard]] bool is_staged() const { return staging_.done(); }
  void finish_staging() { staging_.finish(*engine_->cancel_); }

  void start() {
    in_flight_work_.start(workspace_bytes(), [&](gpu::Workspace workspace, Stream stream) {
      upload_.enqueue(workspace, stream);
      for (const gpu::Event* event : engine_->events_) {
        event->stream_wait(stream);
      }
      const void* device_reports = std::visit(
          [&](auto& plan) -> const void* {
            plan.launch(workspace, stream);
            return workspace[plan.reports()];
          },
          plan_);
      const std::array downloads = {gpu::Copy{reports(), device_reports, report_bytes_},
                                    gpu::Copy{results_.data(), workspace.base, staged_bytes_}};
      gpu::driver::copy(std::span(downloads).first(on_gpu() ? 1 : 2), stream);
    });
  }

  void finish() {
    using enum gpu::MemoryKind;
    in_flight_work_.synchronize(!engine_->call_->order);
    gpu::Transfer to_targets;
    u8* staged = results_.data();
    for (size_t i = 0; i < items_.size(); ++i) {
      Item& item = *items_[i];
      item.error = failure_of([&] {
        item.warning = item.is_jpeg() ? judge_as<jpeg::Header, jpeg::Report>(i)
                                      : judge_as<png::Header, png::Report>(i);
      });
      const ImageView& view = item.target.view;
      if (!on_gpu() && !item.error) {
        to_targets.add({view, packed_at(staged, view)}, pageable, pageable);
      }
      staged += on_gpu() ? 0 : view.packed_bytes();
    }
    if (!on_gpu()) {
      to_targets.run(*engine_->resources_, nullptr, *engine_->cancel_);
    }
  }

 private:
  [[nodiscard]] bool on_gpu() const { return engine_->call_->on_gpu; }
  [[nodiscard]] size_t reports_offset() const {
    return round_up(staged_bytes_, alignof(std::max_align_t));
  }
  [[nodiscard]] void* reports() const { return results_.data() + reports_offset(); }

  template <class Plan, class Header>
  DecodePlan plan() {
    gpu::PinnedTest is_pinned;
    std::vector<pixel::Order<Header>> images;
    images.reserve(items_.size());
    for (const Item* item : items_) {
      pixel::Output output{item->target, {staged_bytes_}};
      if (!on_gpu()) {
        output.target.view = packed_at(nullptr, output.target.view);
        staged_bytes_ += output.target.view.packed_bytes();
      }
      images.push_back({&std::get<Header>(item->header), output,
                        item->file.is_pinned() || is_pinned(item->bytes)});
    }
    report_bytes_ = items_.size() * sizeof(typename Plan::Report);
    gpu::Layout layout;
    layout.reserve<u8>(staged_bytes_);
    return DecodePlan(std::in_place_type<Plan>, images, std::move(layout),
                      engine_->resources_->multiprocessors, upload_);
  }

  template <class Header, class Report>
  [[nodiscard]] std::string judge_as(size_t index) const {
    return check_status(std::get<Header>(items_[index]->header),
                        static_cast<const Report*>(reports())[index]);
  }

  CudaEngine* engine_;
  std::span<Item* const> items_;
  gpu::Upload upload_;
  size_t staged_bytes_ = 0;
  size_t report_bytes_ = 0;
  DecodePlan plan_;
  gpu::HostBuffer results_;  // The pixels that are bound for the host, and then the reports.
  TaskGroup::ParallelFor staging_;
  gpu::InFlightWork in_flight_work_;
};

std::optional<Error> cuda_unsupported_reason(const Item& item) {
  return std::visit([](const auto& header) { return cuda_unsupported_reason(header); },
                    item.header);
}

CudaEngine::CudaEngine(const Runtime& runtime, const Call& call,
                       std::span<const gpu::Event* const> events, CancelToken& cancel)
    : resources_(runtime.resources.get()),
      call_(&call),
      events_(events),
      cancel_(&cancel),
      max_part_bytes_(resources_->workspace.max_bytes() / kMinPartsInWorkspace),
      task_group_(resources_->helpers) {}

CudaEngine::~CudaEngine() = default;

void CudaEngine::prepare_in_parts(std::span<Item* const> items) {
  size_t weight_left = 0;
  size_t scale = call_->order ? kLargestPartScale : 1;
  for (const Item* item : items) {
    weight_left += item->weight();
    scale = std::max(scale, part_scale_for(item));
  }
  for (size_t weight_done = 0; !items.empty();) {
    const size_t even_share = next_part_weight(weight_done, weight_left, scale);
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
}

void CudaEngine::enqueue(std::span<Item* const> items) {
  std::ranges::partition_copy(items, std::back_inserter(jpegs_), std::back_inserter(pngs_),
                              &Item::is_jpeg);
  prepare_in_parts(pngs_);  // They take longer.
  prepare_in_parts(jpegs_);
  // Until its turn has come, a call has time to stage all that it has prepared.
  for (size_t i = 0; i < prepared_.size() && !turn_has_come(); ++i) {
    prepared_[i]->finish_staging();
  }
  while (!prepared_.empty()) {
    start_oldest();
  }
  if (call_->order) {
    call_->order->pass();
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
  const size_t max_bytes = resources_->workspace.max_bytes();
  if (items.size() > 1 && bytes > max_part_bytes_) {
    part.reset();
    prepare(items.first(items.size() / 2));
    prepare(items.subspan(items.size() / 2));
  } else if (bytes > max_bytes) {
    items[0]->error =
        Error(ErrorKind::too_large, concat("the cuda engine needs a workspace of ", bytes,
                                           " bytes for this image, and has ", max_bytes));
  } else {
    // Helpers stage it while this thread plans the next.
    part->begin_staging();
    prepared_.push_back(std::move(part));
    while (prepared_.size() >= kMaxPartsPrepared ||
           (!prepared_.empty() && prepared_.front()->is_staged() && turn_has_come())) {
      start_oldest();
    }
  }
}

void CudaEngine::start_oldest() {
  prepared_.front()->finish_staging();
  if (call_->order) {
    call_->order->wait(*cancel_);
  }
  if (in_flight_.size() == kMaxPartsInFlight) {
    finish_oldest();
  }
  std::unique_ptr<Part> part = std::move(prepared_.front());
  prepared_.pop_front();
  const std::optional<Error> failure = failure_of([&] { part->start(); });
  if (!failure) {
    in_flight_.push_back(std::move(part));
    return;
  }
  const std::span<Item* const> items = part->items();
  if (failure->kind() != ErrorKind::out_of_memory) {
    throw Error(*failure);
  }
  if (items.size() == 1) {
    items[0]->error = failure;
    return;
  }
  // The GPU is nearly full, so the call goes on in smaller parts.
  max_part_bytes_ = std::min(max_part_bytes_, part->workspace_bytes() / 2);
  part.reset();
  prepare(items);
}

void CudaEngine::finish_oldest() {
  in_flight_.front()->finish();
  in_flight_.pop_front();
}

}  // namespace pixrush::pipeline
