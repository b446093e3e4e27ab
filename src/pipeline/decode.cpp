#include "pipeline/decode.hpp"

#include <algorithm>

#include "core/limits.hpp"
#include "pipeline/storage.hpp"
#include "plan/choose_engine.hpp"

namespace pixrush::pipeline {
namespace {

void check_counts(size_t sources, const DecodeOptions& options) {
  if (options.mode == Mode::gray_alpha || options.mode == Mode::cmyk) {
    fail(ErrorKind::invalid_argument, "mode ", to_string(options.mode),
         " comes only from mode native");
  }
  if (options.crop.size() > 1 && options.crop.size() != sources) {
    fail(ErrorKind::invalid_argument, "there are ", options.crop.size(), " crops for ", sources,
         " sources");
  }
  if (!options.out.empty() && options.out.size() != sources) {
    fail(ErrorKind::invalid_argument, "there are ", options.out.size(), " outputs for ", sources,
         " sources");
  }
}

// A kernel that wrote to the wrong kind of memory would take the whole process's GPU with it.
void check_out(const Services& services, const ImageView& view, size_t index, bool on_gpu) {
  const size_t sample_bytes = size_of(view.dtype);
  if (view.data == nullptr || std::min({view.width, view.height, view.channels}) < 1 ||
      view.pitch_bytes < view.row_bytes() || view.pitch_bytes % sample_bytes != 0 ||
      reinterpret_cast<size_t>(view.data) % sample_bytes != 0) {
    fail(ErrorKind::invalid_argument, "output ", index,
         " is empty or misaligned, or its rows overlap");
  }
  if (!services.has_gpu()) {
    return;
  }
  const u8* first = static_cast<const u8*>(view.data);
  for (const u8* byte :
       {first, first + (view.height - 1) * view.pitch_bytes + view.row_bytes() - 1}) {
    const gpu::Location location = gpu::driver::locate(byte);
    const bool in_gpu_memory = location.kind == gpu::MemoryKind::device;
    if (in_gpu_memory != on_gpu || (on_gpu && location.device != services.resources->device)) {
      fail(ErrorKind::invalid_argument, "output ", index,
           " is not in the memory of the device asked for");
    }
  }
}

std::string shape_of(const ImageView& view) {
  return concat(view.width, " x ", view.height, " x ", view.channels, " of ",
                to_string(view.dtype));
}

bool same_shape(const ImageView& a, const ImageView& b) {
  return a.width == b.width && a.height == b.height && a.channels == b.channels &&
         a.dtype == b.dtype;
}

// With no bound for arithmetic coding, which can spend any fraction of a bit on a block.
void check_size_against_file(const Item& item) {
  constexpr u64 kMostPngPixelsPerByte =
      u64{1032} * 8;  // Deflate's best ratio, on pixels of one bit.
  // A block takes a bit, and no sampling has under half a sample for each pixel.
  constexpr u64 kMostJpegPixelsPerByte = u64{64} * 8 * 2;
  const auto* header = std::get_if<jpeg::Header>(&item.header);
  if (header == nullptr || header->kind != FileKind::jpeg_arithmetic) {
    check_plausible(item.stored().width, item.stored().height, item.bytes.size(),
                    header == nullptr ? kMostPngPixelsPerByte : kMostJpegPixelsPerByte);
  }
}

void prepare(const Services& services, const DecodeOptions& options, size_t index, Item& item) {
  if (const auto* header = std::get_if<jpeg::Header>(&item.header)) {
    jpeg::check_decodable(*header);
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
    if (!same_shape(options.out[index], item.target.view)) {
      fail(ErrorKind::invalid_argument, "the image is ", shape_of(item.target.view),
           ", and its output ", shape_of(options.out[index]));
    }
    item.target.view = options.out[index];
  }
  item.engine = plan::choose_engine(options.engine, services.has_gpu(), cuda_refusal(item));
}

template <class Predicate>
std::vector<Item*> select(std::vector<Item>& items, const Predicate& wanted) {
  std::vector<Item*> selected;
  for (Item& item : items) {
    if (wanted(item)) {
      selected.push_back(&item);
    }
  }
  return selected;
}

// Gives each item its place in one allocation, unless it has one in the caller's memory.
std::shared_ptr<detail::Storage> allocate(const Services& services, const std::vector<Item*>& items,
                                          Device device, const gpu::Fence& fence,
                                          bool callers_memory) {
  constexpr size_t kAlignment = 256;
  std::vector<size_t> offsets;
  size_t end = 0;
  u64 decoded_bytes = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    const ImageView& view = items[i]->target.view;
    const bool continues_tensor = i > 0 && same_shape(view, items[i - 1]->target.view);
    offsets.push_back(continues_tensor ? end : round_up(end, kAlignment));
    end = offsets.back() + view.packed_bytes();
    decoded_bytes += view.packed_bytes();
  }
  if (const auto most = services.limits.call_bytes; most && decoded_bytes > *most) {
    fail(ErrorKind::too_large, "the call would decode ", decoded_bytes,
         " bytes, past the limit of ", *most);
  }
  if (callers_memory || items.empty()) {
    return std::make_shared<detail::Storage>(services.resources);
  }
  auto storage = std::make_shared<detail::Storage>(services.resources, device, end, fence);
  for (size_t i = 0; i < items.size(); ++i) {
    items[i]->target.view.data = storage->data() + offsets[i];
  }
  return storage;
}

void run_engines(const Services& services, std::vector<Item>& items, const DecodeOptions& options,
                 const Call& call) {
  const auto chosen = [&](Engine engine) {
    return select(items, [&](const Item& item) { return !item.error && item.engine == engine; });
  };
  std::vector<Item*> for_cuda = chosen(Engine::cuda);
  CudaEngine cuda(services, call);
  cuda.enqueue(for_cuda);
  decode_on_cpu(services, chosen(Engine::cpu), call, options.partial);
  cuda.finish();
  if (options.engine == Engine::automatic) {
    std::erase_if(for_cuda, [](const Item* item) { return !item->error; });
    decode_on_cpu(services, for_cuda, call, options.partial);
  }
}

}  // namespace

Call begin_decode(const Services& services, size_t source_count, const DecodeOptions& options) {
  check_counts(source_count, options);
  gpu::Resources& resources = *services.resources;
  if (options.engine == Engine::cuda) {
    detail::resolve(Device::cuda(), resources);
  }
  Call call;
  call.on_gpu =
      options.device ? detail::resolve(*options.device, resources).is_cuda() : services.has_gpu();
  const gpu::DeviceScope scope(resources.device);
  for (size_t i = 0; i < options.out.size(); ++i) {
    check_out(services, options.out[i], i, call.on_gpu);
  }
  if (call.on_gpu || (services.has_gpu() && !options.out.empty())) {
    call.fence = resources.device_outputs.place_fence(options.stream);
  }
  return call;
}

Batch decode(const Services& services, std::span<const Source> sources,
             const DecodeOptions& options, const Call& call) {
  gpu::Resources& resources = *services.resources;
  const gpu::DeviceScope scope(resources.device);
  std::vector<Item> items(sources.size());
  for_each_source(sources, *services.threads, [&](size_t i) {
    const gpu::DeviceScope helper_scope(sources[i].is_file() ? resources.device
                                                             : -1);  // For pinned memory.
    items[i].error = failure_of([&] {
      open(sources[i], services.limits, resources.pinned, items[i]);
      prepare(services, options, i, items[i]);
    });
  });

  const Device device = call.on_gpu ? Device::cuda(resources.device) : Device::cpu();
  const auto storage =
      allocate(services, select(items, [](const Item& item) { return !item.error; }), device,
               call.fence, !options.out.empty());
  if (!call.on_gpu && call.fence.event) {
    call.fence.event->wait();  // The stream may still be copying from the caller's memory.
  }
  run_engines(services, items, options, call);
  return collect<Image>(sources, items, [&](size_t i) {
    Item& item = items[i];
    return Image({item.target.view, item.target.mode, item.target.bits, device, item.engine,
                  std::move(item.warning)},
                 storage);
  });
}

}  // namespace pixrush::pipeline
