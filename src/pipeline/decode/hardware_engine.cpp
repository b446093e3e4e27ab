// The hardware writes whole pictures as they are stored, in GPU memory. Any other target is copied
// from such a picture.
#include <algorithm>
#include <map>

#include "core/snapshot.hpp"
#include "gpu/transfer/transfer.hpp"
#include "icc/gpu_conversion.hpp"
#include "pipeline/decode/engines.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

// The driver's buffers grow with a batch, and this many images keep the hardware busy.
constexpr size_t kMaxInBatch = 256;

ImageView stored_view(const Item& item, void* memory) {
  return {memory, item.stored().width, item.stored().height, item.target.view.channels};
}

class HardwareEngine {
 public:
  HardwareEngine(const Runtime& runtime, const Call& call, CancelToken& cancel)
      : resources_(runtime.resources.get()),
        limits_(runtime.limits),
        call_(&call),
        cancel_(&cancel),
        session_(runtime.hardware->borrow()),
        owned_stream_(resources_->streams.borrow()) {}

  void run(std::span<Item* const> items) {
    copy_and_check(items);
    std::map<Mode, std::vector<Item*>> by_mode;
    for (Item* item : items) {
      if (item->error) {
        continue;
      }
      const Mode mode = item->target.mode;
      if (session_->takes(item->bytes)) {
        by_mode[mode == Mode::gray ? Mode::luma : mode].push_back(item);
      } else {
        item->error =
            Error(ErrorKind::unsupported,
                  "the GPU's JPEG units do not take this file's size, sampling or tables");
      }
    }
    // The hardware would not wait for the fence on a stream.
    if (call_->on_gpu && call_->fence.event) {
      call_->fence.event->wait();
    }
    for (auto& [mode, alike] : by_mode) {
      mode_ = mode;
      for_each_chunk(
          resources_->pinned, std::span(alike),
          [this](const Item* item) { return scratch_bytes(*item); },
          [this](std::span<Item* const> some, size_t bytes) { decode_and_place(some, bytes); });
    }
  }

 private:
  // The caller may overwrite a source in memory while the driver reads it, so the driver gets a
  // copy.
  void copy_and_check(std::span<Item* const> items) {
    size_t bytes = 0;
    std::vector<bool> needs_copy;
    for (Item* item : items) {
      bytes += item->bytes.size();
      needs_copy.push_back(!item->file);
      if (!item->file) {
        item->error = failure_of([&] {
          item->file = std::make_shared<gpu::HostBuffer>(resources_->pinned, item->bytes.size());
        });
      }
    }
    const size_t threads = 1 + gpu::copy_helpers(bytes);
    for_each_index(resources_->helpers, items.size(), threads, *cancel_, [&](size_t i) {
      Item& item = *items[i];
      if (item.error) {
        return;
      }
      if (needs_copy[i]) {
        item.bytes = snapshot(item.bytes, {item.file->data(), item.bytes.size()});
      }
      item.error = failure_of([&] {
        item.bytes = session_->check(item.bytes, *item.image, item.target, limits_, item.warning);
      });
    });
  }

  [[nodiscard]] size_t scratch_bytes(const Item& item) const {
    const bool is_direct = call_->on_gpu && pixel::keeps_shape(item.stored(), item.target);
    return is_direct ? 0
                     : round_up(stored_view(item, nullptr).packed_bytes(), gpu::Pool::kAlignment);
  }

  void decode_and_place(std::span<Item* const> items, size_t bytes) {
    using enum MemoryKind;
    const gpu::Block scratch = bytes > 0 ? resources_->device_outputs.lease(bytes) : nullptr;
    std::vector<codec::HardwareInput> inputs;
    for (size_t used = 0; const Item* item : items) {
      const size_t own = scratch_bytes(*item);
      inputs.push_back(
          {item->bytes, own == 0 ? item->target.view : stored_view(*item, scratch.get() + used)});
      used += own;
    }
    for (size_t first = 0; first < items.size(); first += kMaxInBatch) {
      const size_t count = std::min(kMaxInBatch, items.size() - first);
      decode(items.subspan(first, count), std::span(inputs).subspan(first, count));
    }
    convert_colors(items, inputs);
    gpu::Transfer transfer;
    for (size_t i = 0; i < items.size(); ++i) {
      Item& item = *items[i];

      if (!item.error && scratch_bytes(item) > 0) {
        transfer.add({item.target.view, pixel::placed_view(inputs[i].pixels, item.target)},
                     call_->on_gpu ? device : pageable, device);
      }
    }
    transfer.run(*resources_, nullptr, *cancel_);
  }

  void convert_colors(std::span<Item* const> items, std::span<const codec::HardwareInput> inputs) {
    std::vector<icc::GpuConversion::Input> to_convert;
    for (size_t i = 0; i < items.size(); ++i) {
      if (const Item& item = *items[i]; item.colors && !item.error) {
        to_convert.push_back({item.colors.get(), {{inputs[i].pixels, item.target.mode}, {}}});
      }
    }
    if (to_convert.empty()) {
      return;
    }
    icc::GpuConversion colors(to_convert, resources_->multiprocessors, resources_->pinned);
    gpu::InFlightWork work(*resources_, wait_for(call_->order));
    work.start(colors.workspace_bytes(), [&](gpu::Workspace workspace, Stream stream) {
      colors.launch(workspace.base, {}, stream);
    });
    work.synchronize();
  }

  // A batch that fails is halved until the bad file is alone.
  void decode(std::span<Item* const> items, std::span<const codec::HardwareInput> inputs) {
    cancel_->check();
    const auto failure =
        failure_of([&] { session_->enqueue(inputs, mode_, owned_stream_->get()); });
    owned_stream_->record_done(wait_for(call_->order));
    owned_stream_->wait();
    if (const size_t half = items.size() / 2; failure && half > 0) {
      decode(items.first(half), inputs.first(half));
      decode(items.subspan(half), inputs.subspan(half));
    } else if (failure) {
      items[0]->error = failure;
    }
  }

  gpu::Resources* resources_;
  Limits limits_;
  const Call* call_;
  CancelToken* cancel_;
  std::shared_ptr<codec::HardwareSession> session_;
  std::shared_ptr<gpu::OwnedStream> owned_stream_;
  Mode mode_ = Mode::rgb;
};

}  // namespace

void decode_on_hardware(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                        CancelToken& cancel) {
  if (!items.empty()) {
    HardwareEngine(runtime, call, cancel).run(items);
  }
}

}  // namespace pixrush::pipeline
