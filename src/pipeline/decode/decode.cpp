#include "pipeline/decode/decode.hpp"

#include "core/checks.hpp"
#include "core/limits.hpp"
#include "gpu/transfer/transfer.hpp"
#include "pipeline/decode/colors.hpp"
#include "pixel/plane_views.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

void check_options(size_t sources, const DecodeOptions& options) {
  if (options.mode == Mode::gray_alpha || options.mode == Mode::cmyk ||
      options.mode == Mode::bands) {
    fail(ErrorKind::invalid_argument, "mode ", to_string(options.mode),
         " comes only from mode native");
  }
  check_none_one_or_each("crops", options.crop.size(), sources);
  check_none_one_or_each("frames", options.frame.size(), sources);
  check_none_one_or_each("levels", options.level.size(), sources);
  pixel::check_background(options.background, options.mode);
  check_to_srgb(options.to_srgb, options.mode);
  if (!options.out_modes.empty() && options.out_modes.size() != options.out.size()) {
    fail(ErrorKind::invalid_argument, "there are ", options.out_modes.size(), " modes for ",
         options.out.size(), " outputs");
  }
  for (size_t i = 0; options.mode != Mode::native && i < options.out_modes.size(); ++i) {
    check_output_mode(i, options.out_modes[i], options.mode);
  }
  if (options.dtype > DType::uint16 && options.mode != Mode::native) {
    fail(ErrorKind::invalid_argument, "mode ", to_string(options.mode),
         " gives uint8 or uint16, and not ", to_string(options.dtype.value_or(DType::uint8)));
  }
}

std::optional<Error> unsupported_reason(const Item& item, Engine engine) {
  std::optional<Error> reason = item.image->unsupported_reason(engine, item.target);
  return item.colors && !reason ? unsupported_colors(item) : reason;
}

// Throws unless an engine that the caller has named supports the item.
void check_engine(const Item& item, Engine engine) {
  if (engine == Engine::automatic || engine == Engine::cpu) {
    return;
  }
  if (!item.codec->decodes_on(engine)) {
    fail(ErrorKind::unsupported, "the ", to_string(engine), " engine does not take ",
         item.codec->title);
  }
  if (const std::optional<Error> reason = unsupported_reason(item, engine)) {
    throw Error(*reason);
  }
}

void check_call_bytes(const Limits& limits, std::span<const Item> items) {
  u64 decoded_bytes = 0;
  for (const Item& item : items) {
    decoded_bytes += item.error ? 0 : item.target.view.packed_bytes();
  }
  if (const auto limit = limits.call_bytes; limit && decoded_bytes > *limit) {
    fail(ErrorKind::too_large, "the call would decode ", decoded_bytes,
         " bytes, past the limit of ", *limit);
  }
}

// Lets the kernels write to the outputs that have their channels first.
void take_planar_outputs(std::span<Item> items, std::span<const ImageView> out) {
  for (size_t i = 0; i < out.size(); ++i) {
    Item& item = items[i];
    if (!item.error && item.engine == Engine::cuda && item.target.view.data == nullptr &&
        item.target.view.dtype <= DType::uint16 && item.target.mode != Mode::bands &&
        has_planar_rows(out[i])) {
      item.target.view = out[i];
    }
  }
}

// Places all items that have no output of the caller's in a single new allocation.
std::shared_ptr<detail::Storage> allocate(const Runtime& runtime, std::vector<Item>& items,
                                          Device device, const gpu::Fence& fence) {
  std::vector<ImageView*> to_place;
  for (Item& item : items) {
    if (!item.error && item.target.view.data == nullptr) {
      to_place.push_back(&item.target.view);
    }
  }
  return place_together(runtime.resources, to_place, device, fence);
}

class DecodeJob final : public SubmitQueue::Job {
 public:
  DecodeJob(const Runtime& runtime, std::span<Item* const> items, const Call& call)
      : runtime_(&runtime), items_(items), call_(&call) {}

  [[nodiscard]] bool admits(const Job& other) const override {
    return dynamic_cast<const DecodeJob*>(&other) != nullptr;
  }

  void run(std::span<Job* const> batch, SubmitQueue::Events events, CancelToken& cancel) override {
    std::vector<Item*> items;
    for (const Job* job : batch) {
      std::ranges::copy(static_cast<const DecodeJob*>(job)->items_, std::back_inserter(items));
    }
    CudaEngine cuda(*runtime_, *call_, events, cancel);
    cuda.enqueue(items);
    cuda.finish();
  }

 private:
  const Runtime* runtime_;
  std::span<Item* const> items_;
  const Call* call_;
};

// `meanwhile` runs once the kernels are enqueued, or after them for a small call.
template <class Meanwhile>
void decode_on_gpu(const Runtime& runtime, std::span<Item* const> items, const Call& call,
                   CancelToken& cancel, const Meanwhile& meanwhile) {
  if (is_mergeable(items, call)) {
    DecodeJob job(runtime, items, call);
    runtime.submit_queue->submit(job, call.fence);
    meanwhile();
    return;
  }
  const gpu::Event* const event = call.fence.event.get();
  CudaEngine cuda(runtime, call, std::span(&event, call.on_gpu && event != nullptr ? 1 : 0),
                  cancel);
  cuda.enqueue(items);
  meanwhile();
  cuda.finish();
}

// Fills the outputs whose strides their engine could not write.
void fill_outputs(gpu::Resources& resources, std::vector<Item>& items,
                  std::span<const ImageView> out, const Call& call, CancelToken& cancel) {
  using enum MemoryKind;
  gpu::Transfer transfer;
  for (size_t i = 0; i < items.size(); ++i) {
    ImageView& view = items[i].target.view;
    if (!items[i].error && view.data != out[i].data) {
      transfer.add({out[i], view}, call.out_kinds[i], call.on_gpu ? device : pageable);
    }
    view = out[i];
  }
  transfer.run(resources, nullptr, cancel);
}

Work work_of(const Item& item, size_t data_bytes, bool exact) {
  const auto supports = [&](Engine engine) {
    return item.codec != nullptr && item.codec->decodes_on(engine) &&
           !unsupported_reason(item, engine);
  };
  Work work = item.image->work(data_bytes, item.target.view);
  work.supported_engines.set(Engine::cuda, supports(Engine::cuda));
  work.supported_engines.set(Engine::hardware, !exact && supports(Engine::hardware));
  work.memory = item.is_in_pinned_file() ? MemoryKind::pinned : MemoryKind::pageable;
  return work;
}

}  // namespace

void prepare(const DecodeOptions& options, size_t index, Item& item) {
  item.image->prepare(options);
  if (const auto bound = item.image->max_pixels_per_byte(); bound && !options.partial) {
    check_plausible(item.stored().width, item.stored().height, item.bytes.size(), *bound);
  }
  std::optional<Crop> crop;
  if (!options.crop.empty()) {
    crop = entry_for_image(options.crop, index);
  }
  item.target = pixel::plan_target(item.oriented(), options, crop);
  if (!options.out.empty()) {
    check_output_shape(item.target.view, options.out[index]);
    if (!options.out_modes.empty()) {
      check_output_mode(index, options.out_modes[index], item.target.mode);
    }
    pixel::check_plane_strides(options.out[index], options.mode);
    if (has_interleaved_rows(options.out[index])) {
      item.target.view.data = options.out[index].data;
      item.target.view.pitch_bytes = options.out[index].pitch_bytes;
    }
  }
  const size_t data_bytes = item.image->narrow(item.target, item.bytes.size());
  const Engine engine = item.codec != nullptr ? options.engine : Engine::cpu;
  check_engine(item, engine);
  item.engine = engine == Engine::automatic ? Engine::cpu : engine;
  item.kind = &item.image->kind();
  item.weight = data_bytes + item.image->pixel_weight();
  item.work = work_of(item, data_bytes, options.exact);
  item.may_be_slow = item.image->may_be_slow();
  item.loses_bits = item.target.view.dtype == DType::uint8 && item.stored().bits > 8;
}

Assignment assign_engines(const Runtime& runtime, std::span<Item> items,
                          plan::PlanRequest request) {
  const std::vector<Item*> valid =
      select(items, [](const Item& item) { return !item.error && item.codec != nullptr; });
  if (valid.empty()) {
    return {{}, &runtime};
  }
  std::vector<size_t> buckets;
  buckets.reserve(valid.size());
  for (const Item* item : valid) {
    buckets.push_back(request.buckets.add(item->work));
  }
  Assignment assignment = runtime.dispatcher->assign(runtime, request);
  for (size_t i = 0; i < valid.size(); ++i) {
    valid[i]->engine = assignment.choice.engines[buckets[i]];
  }
  return assignment;
}

void run_engines(const Runtime& runtime, std::span<Item> items, const DecodeOptions& options,
                 const Call& call, CancelToken& cancel) {
  const auto chosen = [&](Engine engine) {
    return select(items, [&](const Item& item) {
      return !item.error && !item.is_in_place && item.engine == engine;
    });
  };
  const std::vector<Item*> for_cpu = chosen(Engine::cpu);
  const std::vector<Item*> for_cuda = chosen(Engine::cuda);
  const std::vector<Item*> for_hardware = chosen(Engine::hardware);
  const bool is_automatic = options.engine == Engine::automatic;
  const auto on_cpu = [&] { decode_on_cpu(runtime, for_cpu, call, options, cancel); };
  if (for_cuda.empty() && for_hardware.empty()) {
    if (call.order) {
      call.order->release();
    }
    on_cpu();
    return;
  }
  std::vector<Item*> failed = for_cuda;
  failed.insert(failed.end(), for_hardware.begin(), for_hardware.end());
  const auto on_gpu = [&](const std::function<void()>& meanwhile) {
    const bool ran = try_on_gpu(*runtime.resources, is_automatic && !call.on_gpu, [&] {
      decode_on_gpu(runtime, for_cuda, call, cancel, [&] {
        decode_on_hardware(runtime, for_hardware, call, cancel);
        meanwhile();
      });
    });
    std::erase_if(failed, [&](const Item* item) { return ran && !item->error; });
  };
  if (for_cpu.empty()) {
    on_gpu([] {});
  } else {
    run_concurrently(*runtime.resources, cancel, on_cpu, on_gpu);
  }
  if (is_automatic && !failed.empty()) {
    decode_on_cpu(runtime, failed, call, options, cancel);
  }
}

Call begin_decode(const Runtime& runtime, size_t source_count, const DecodeOptions& options) {
  check_options(source_count, options);
  gpu::Resources& resources = *runtime.resources;
  require_engine(runtime, options.engine, true);
  Call call;
  call.decoders = formats::Decoders(options);
  call.on_gpu =
      options.device ? detail::resolve(*options.device, resources).is_cuda() : runtime.has_gpu();
  const int gpu = resources.device_for(call.on_gpu);
  const gpu::DeviceScope scope(gpu);
  call.out_kinds = locate_outputs(resources, options.out, source_count, call.on_gpu);
  call.fence = fence_for_results(resources, gpu, call.on_gpu, !options.out.empty(), options.stream);
  return call;
}

Batch decode(const Runtime& runtime, std::span<const Source> sources, const DecodeOptions& options,
             const Call& call, CancelToken& cancel) {
  gpu::Resources& resources = *runtime.resources;
  const int gpu = resources.device_for(call.on_gpu);
  const gpu::DeviceScope scope(gpu);
  std::vector<Item> items(sources.size());
  FileMemory files(resources, gpu, sources.size());
  for_each_source(sources, resources.helpers, cancel, [&](size_t i) {
    items[i].error = failure_of([&] {
      const auto reader = open(sources[i], call.decoders, runtime.limits, files, cancel, items[i]);
      select_image(options, i, items[i]);
      if (options.to_srgb) {
        plan_colors(runtime.limits, items[i]);
      }
      prepare(options, i, items[i]);
    });
  });

  const Device device = call.on_gpu ? Device::cuda(resources.device) : Device::cpu();
  check_call_bytes(runtime.limits, items);
  const Runtime* workers = &runtime;
  if (options.engine == Engine::automatic && runtime.may_use_gpu()) {
    const plan::CallConditions conditions{runtime.threads(), call.on_gpu, call.order != nullptr};
    workers = assign_engines(runtime, items, {{}, {}, conditions, options.exact}).runtime;
  }
  if (call.on_gpu) {
    take_planar_outputs(items, options.out);
  }
  auto storage = allocate(runtime, items, device, call.fence);
  if (!call.on_gpu && call.fence.event) {
    call.fence.event->wait();  // The stream may still be copying from the caller's memory.
  }
  run_engines(*workers, items, options, call, cancel);
  if (!options.dtype) {
    check_depths(*workers, items, options, call, cancel);
  }
  if (!options.out.empty()) {
    fill_outputs(resources, items, options.out, call, cancel);
    storage = std::make_shared<detail::Storage>(runtime.resources);
  }
  Batch batch = collect<Image>(sources, items, [&](size_t i) {
    Item& item = items[i];
    return Image({item.target.view, item.target.mode, item.target.bits, device, item.engine,
                  item.take_warnings(), item.target.geometry},
                 storage);
  });
  discard(std::move(items), resources.helpers);
  return batch;
}

}  // namespace pixrush::pipeline
