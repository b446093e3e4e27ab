#include "pipeline/decode.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "gpu/transfer.hpp"
#include "jpeg/decode/prepare.hpp"
#include "pipeline/placing.hpp"
#include "pixel/plane_views.hpp"
#include "plan/choose_engine.hpp"

namespace pixrush::pipeline {
namespace {

void check_options(size_t sources, const DecodeOptions& options) {
  if (options.mode == Mode::gray_alpha || options.mode == Mode::cmyk) {
    fail(ErrorKind::invalid_argument, "mode ", to_string(options.mode),
         " comes only from mode native");
  }
  if (options.crop.size() > 1 && options.crop.size() != sources) {
    fail(ErrorKind::invalid_argument, "there are ", options.crop.size(), " crops for ", sources,
         " sources");
  }
  if (options.dtype > DType::uint16) {
    fail(ErrorKind::invalid_argument, "a decode gives uint8 or uint16, and not ",
         to_string(options.dtype.value_or(DType::uint8)));
  }
}

// With no bound for arithmetic coding, which can spend any fraction of a bit on a block.
void check_size_against_file(const Item& item) {
  constexpr u64 kBestDeflateRatio = 1032;
  // A block takes a bit, and no sampling has under half a sample for each pixel.
  constexpr u64 kMostJpegPixelsPerByte = u64{64} * 8 * 2;
  const auto check = [&](u64 most_pixels_per_byte) {
    check_plausible(item.stored().width, item.stored().height, item.bytes.size(),
                    most_pixels_per_byte);
  };
  if (const auto* png = std::get_if<png::Header>(&item.header)) {
    check(divide_up(8 * kBestDeflateRatio, png->shape.bits * png->shape.channels));
  } else if (std::get<jpeg::Header>(item.header).kind != FileKind::jpeg_arithmetic) {
    check(kMostJpegPixelsPerByte);
  }
}

template <class Predicate>
std::vector<Item*> select(std::span<Item> items, const Predicate& wanted) {
  std::vector<Item*> selected;
  for (Item& item : items) {
    if (wanted(item)) {
      selected.push_back(&item);
    }
  }
  return selected;
}

// Gives each item that has no place in the caller's memory one in a single allocation.
std::shared_ptr<detail::Storage> allocate(const Services& services, std::vector<Item>& items,
                                          Device device, const gpu::Fence& fence) {
  std::vector<ImageView*> to_place;
  u64 decoded_bytes = 0;
  for (Item* item : select(items, [](const Item& each) { return !each.error; })) {
    decoded_bytes += item->target.view.packed_bytes();
    if (item->target.view.data == nullptr) {
      to_place.push_back(&item->target.view);
    }
  }
  if (const auto most = services.limits.call_bytes; most && decoded_bytes > *most) {
    fail(ErrorKind::too_large, "the call would decode ", decoded_bytes,
         " bytes, past the limit of ", *most);
  }
  return place_together(services.resources, to_place, device, fence);
}

// Beyond this a call keeps the GPU about as busy as the driver, and gains nothing by sharing.
bool is_small(std::span<Item* const> items) {
  constexpr size_t kHeaviestSharedCall = kMiB;
  size_t weight = 0;
  for (const Item* item : items) {
    weight += item->weight();
  }
  return !items.empty() && weight <= kHeaviestSharedCall;
}

// The engines write interleaved rows, so outputs with other strides are filled from those.
void fill_outputs(gpu::Resources& resources, std::vector<Item>& items,
                  std::span<const ImageView> out, const Call& call, Interruption& interruption) {
  using enum gpu::MemoryKind;
  gpu::Transfer transfer;
  for (size_t i = 0; i < items.size(); ++i) {
    ImageView& view = items[i].target.view;
    if (!items[i].error && view.data != out[i].data) {
      transfer.add({out[i], view}, call.out_kinds[i], call.on_gpu ? device : pageable);
    }
    view = out[i];
  }
  transfer.run(resources, nullptr, interruption);
}

}  // namespace

void prepare(const Services& services, const DecodeOptions& options, size_t index, Item& item) {
  if (auto* header = std::get_if<jpeg::Header>(&item.header)) {
    jpeg::prepare_decode(*header, options);
  }
  if (!options.partial) {
    check_size_against_file(item);
  }
  std::optional<Crop> crop;
  if (!options.crop.empty()) {
    crop = options.crop[options.crop.size() == 1 ? 0 : index];
  }
  item.target = pixel::plan_target(item.stored(), options, crop);
  if (!options.out.empty()) {
    check_output_shape(item.target.view, options.out[index]);
    pixel::check_plane_strides(options.out[index], options.mode);
    if (has_interleaved_rows(options.out[index])) {
      item.target.view.data = options.out[index].data;
      item.target.view.pitch_bytes = options.out[index].pitch_bytes;
    }
  }
  item.engine = plan::choose_engine(options.engine, services.has_gpu(), cuda_refusal(item));
}

void run_engines(const Services& services, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, Interruption& interruption) {
  const auto chosen = [&](Engine engine) {
    return select(items, [&](const Item& item) { return !item.error && item.engine == engine; });
  };
  std::vector<Item*> for_cuda = chosen(Engine::cuda);
  const std::vector<Item*> for_cpu = chosen(Engine::cpu);
  if (call.on_gpu && !call.turn && for_cpu.empty() && is_small(for_cuda)) {
    services.carpool->ride(for_cuda, call.fence, [&](auto all_items, auto events) {
      Interruption none;  // It would stop the other riders too.
      CudaEngine cuda(services, call, events, none);
      cuda.enqueue(all_items);
      cuda.finish();
    });
  } else {
    const gpu::Event* const event = call.fence.event.get();
    CudaEngine cuda(services, call, std::span(&event, call.on_gpu ? 1 : 0), interruption);
    cuda.enqueue(for_cuda);
    decode_on_cpu(services, for_cpu, call, options.partial, interruption);
    cuda.finish();
  }
  std::erase_if(for_cuda, [](const Item* item) { return !item->error; });
  if (options.engine == Engine::automatic && !for_cuda.empty()) {
    decode_on_cpu(services, for_cuda, call, options.partial, interruption);
  }
}

Call begin_decode(const Services& services, size_t source_count, const DecodeOptions& options) {
  check_options(source_count, options);
  gpu::Resources& resources = *services.resources;
  if (options.engine == Engine::cuda) {
    detail::resolve(Device::cuda(), resources);
  }
  Call call;
  call.on_gpu =
      options.device ? detail::resolve(*options.device, resources).is_cuda() : services.has_gpu();
  const gpu::DeviceScope scope(resources.device);
  call.out_kinds = locate_outputs(resources, options.out, source_count, call.on_gpu);
  if (call.on_gpu || (services.has_gpu() && !options.out.empty())) {
    call.fence = resources.device_outputs.place_fence(options.stream);
  }
  return call;
}

Batch decode(const Services& services, std::span<const Source> sources,
             const DecodeOptions& options, const Call& call, Interruption& interruption) {
  gpu::Resources& resources = *services.resources;
  const gpu::DeviceScope scope(resources.device);
  std::vector<Item> items(sources.size());
  for_each_source(sources, resources.helpers, interruption, [&](size_t i) {
    const gpu::DeviceScope helper_scope(sources[i].is_file() ? resources.device
                                                             : -1);  // For pinned memory.
    items[i].error = failure_of([&] {
      open(sources[i], services.limits, resources.pinned, interruption, items[i]);
      prepare(services, options, i, items[i]);
    });
  });

  const Device device = call.on_gpu ? Device::cuda(resources.device) : Device::cpu();
  auto storage = allocate(services, items, device, call.fence);
  if (!call.on_gpu && call.fence.event) {
    call.fence.event->wait();  // The stream may still be copying from the caller's memory.
  }
  run_engines(services, items, options, call, interruption);
  if (!options.out.empty()) {
    fill_outputs(resources, items, options.out, call, interruption);
    storage = std::make_shared<detail::Storage>(services.resources);
  }
  return collect<Image>(sources, items, [&](size_t i) {
    Item& item = items[i];
    return Image({item.target.view, item.target.mode, item.target.bits, device, item.engine,
                  std::move(item.warning), item.target.geometry},
                 storage);
  });
}

}  // namespace pixrush::pipeline
