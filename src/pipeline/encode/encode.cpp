#include "pipeline/encode/encode.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/exif.hpp"
#include "core/limits.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/placing.hpp"

namespace pixrush::pipeline {
namespace {

Bytes entry_or_empty(const std::vector<Bytes>& all, size_t index) {
  return all.empty() ? Bytes() : entry_for_image(all, index);
}

// Returns whether the kernels support the entry. Throws if no engine does, or if the named one does
// not.
bool suits_kernels(const Runtime& runtime, const Encoding& call, const Entry& entry) {
  check_is_picture(entry.image);
  check_pixels(entry.image.width(), entry.image.height(), runtime.limits);
  const auto& [exif, icc, xmp] = entry.metadata;
  check_metadata_bytes(exif.size() + icc.size() + xmp.size(), runtime.limits);
  const std::optional<Error> refusal = call.encoder->check(entry.image, entry.metadata);
  if (refusal && call.engine == Engine::cuda) {
    throw Error(*refusal);
  }
  return !refusal;
}

struct EngineLists {
  const Runtime* runtime;
  std::vector<Entry*> for_cuda{};
  std::vector<Entry*> for_cpu{};
};

EngineLists assign_engines(const Runtime& runtime, Encoding& call) {
  const bool chooses = call.engine == Engine::automatic && runtime.may_use_gpu();
  plan::PlanRequest request{{}, {}, {runtime.threads(), false, call.order != nullptr}};
  std::vector<std::pair<Entry*, size_t>> buckets;
  for (Entry& entry : call.entries) {
    entry.error = failure_of([&] {
      Work work = call.encoder->work(entry.image.view());
      work.supported_engines.set(Engine::cuda, suits_kernels(runtime, call, entry));
      work.memory = entry.memory;
      buckets.emplace_back(&entry, chooses ? request.buckets.add(work) : 0);
    });
  }
  const Assignment assignment = chooses && !buckets.empty()
                                    ? runtime.dispatcher->assign(runtime, request)
                                    : Assignment{{{call.engine}}, &runtime};
  EngineLists lists{assignment.runtime};
  for (const auto& [entry, bucket] : buckets) {
    (assignment.choice.engines[bucket] == Engine::cuda ? lists.for_cuda : lists.for_cpu)
        .push_back(entry);
  }
  return lists;
}

void run_engines(const Runtime& own, Encoding& call, CancelToken& cancel) {
  EngineLists lists = assign_engines(own, call);
  const Runtime& runtime = *lists.runtime;
  gpu::Resources& resources = *runtime.resources;
  if (std::ranges::count(call.entries, MemoryKind::pinned, &Entry::memory) > 0) {
    // The stream may still be copying into the pinned images.
    call.fence.event->wait();
  }
  const auto on_cpu = [&] { encode_on_cpu(runtime, call, lists.for_cpu, cancel); };
  const auto release_order = [&] {
    if (call.order) {
      call.order->release();
    }
  };
  if (lists.for_cuda.empty()) {
    release_order();
    on_cpu();
    return;
  }
  const auto on_cuda = [&](const std::function<void()>& /*meanwhile*/) {
    const bool ran = try_on_gpu(resources, call.engine == Engine::automatic,
                                [&] { encode_with_cuda(runtime, call, lists.for_cuda, cancel); });
    // If the GPU failed, an entry may have a file whose bytes never arrived.
    std::erase_if(lists.for_cuda, [&](const Entry* entry) { return ran && !entry->error; });
    release_order();
  };
  if (lists.for_cpu.empty()) {
    on_cuda({});
  } else {
    run_concurrently(resources, cancel, on_cpu, on_cuda);
  }
  if (call.engine == Engine::automatic) {
    encode_on_cpu(runtime, call, lists.for_cuda, cancel);
  }
}

}  // namespace

Encoding begin_encode(const Runtime& runtime, std::span<const std::optional<Image>> images,
                      std::span<const Error> errors, Format format, const EncodeOptions& options) {
  gpu::Resources& resources = *runtime.resources;
  Encoding call;
  call.encoder = formats::encoding_of(format).make_encoder(options);
  check_none_one_or_each("entries of exif", options.exif.size(), images.size());
  check_none_one_or_each("entries of icc", options.icc.size(), images.size());
  check_none_one_or_each("entries of xmp", options.xmp.size(), images.size());
  require_engine(runtime, options.engine, false);

  call.engine = options.engine;
  call.poll = options.poll;
  call.errors.assign(errors.begin(), errors.end());

  const gpu::DeviceScope scope(resources.device_for(false));
  ViewLocator locate(resources);
  call.entries.reserve(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    if (const std::optional<Image>& image = images[i]) {
      call.entries.push_back({i,
                              *image,
                              locate(*image, i),
                              {without_exif_identifier(entry_or_empty(options.exif, i)),
                               entry_or_empty(options.icc, i), entry_or_empty(options.xmp, i)}});
    }
  }
  // Streams do not order pageable memory, so such pixels need not wait for the stream's work.
  if (std::ranges::count(call.entries, MemoryKind::pageable, &Entry::memory) <
      std::ssize(call.entries)) {
    call.fence = resources.device_outputs.place_fence(options.stream);
  }
  return call;
}

EncodedBatch encode(const Runtime& runtime, Encoding call) {
  const gpu::DeviceScope scope(runtime.resources->device_for(false));
  CancelToken::watch(call.poll, [&](CancelToken& cancel) { run_engines(runtime, call, cancel); });
  std::vector<std::optional<EncodedFile>> files(call.entries.size() + call.errors.size());
  for (Entry& entry : call.entries) {
    if (entry.error) {
      call.errors.emplace_back(*entry.error, entry.index, concat("image ", entry.index));
    } else {
      files[entry.index] = std::move(entry.file);
    }
  }
  std::ranges::sort(call.errors, {}, &Error::index);
  return {std::move(files), std::move(call.errors)};
}

}  // namespace pixrush::pipeline
