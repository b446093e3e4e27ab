#include "pipeline/encode.hpp"

#include <algorithm>

#include "core/exif.hpp"
#include "core/limits.hpp"
#include "pipeline/placing.hpp"
#include "plan/choose_engine.hpp"

namespace pixrush::pipeline {
namespace {

void check_count(const char* name, size_t count, size_t images) {
  if (count > 1 && count != images) {
    fail(ErrorKind::invalid_argument, "there are ", count, " entries of ", name, " for ", images,
         " images");
  }
}

Bytes own_share(const std::vector<Bytes>& all, size_t index) {
  return all.empty() ? Bytes() : all[all.size() == 1 ? 0 : index];
}

// Throws if no engine takes the entry, or not the one that was asked for.
Engine choose_engine(const Services& services, const Encoding& call, const Entry& entry) {
  check_pixels(entry.image.width(), entry.image.height(), services.limits);
  check_metadata_bytes(entry.metadata.exif.size() + entry.metadata.icc.size(), services.limits);
  return plan::choose_engine(call.engine, services.has_gpu(),
                             call.format->check(entry.image, entry.metadata));
}

void run_engines(const Services& services, Encoding& call, Interruption& interruption) {
  std::vector<Entry*> for_cuda;
  std::vector<Entry*> for_cpu;
  bool reads_pinned = false;
  for (Entry& entry : call.entries) {
    reads_pinned = reads_pinned || entry.memory == gpu::MemoryKind::pinned;
    entry.error = failure_of([&] {
      (choose_engine(services, call, entry) == Engine::cuda ? for_cuda : for_cpu).push_back(&entry);
    });
  }
  if (reads_pinned) {
    call.fence.event->wait();  // The stream may still be copying into it.
  }
  if (!for_cuda.empty()) {
    encode_with_cuda(services, call, for_cuda, interruption);
  }
  if (call.turn) {
    call.turn->pass();
  }
  if (call.engine == Engine::automatic) {
    std::ranges::copy_if(for_cuda, std::back_inserter(for_cpu),
                         [](const Entry* entry) { return entry->error.has_value(); });
  }
  encode_on_cpu(services, call, for_cpu, interruption);
}

}  // namespace

Encoding begin_encode(const Services& services, std::span<const std::optional<Image>> images,
                      std::span<const Error> errors, Format format, const EncodeOptions& options) {
  gpu::Resources& resources = *services.resources;
  Encoding call;
  call.format = FileFormat::make(format, options);
  check_count("exif", options.exif.size(), images.size());
  check_count("icc", options.icc.size(), images.size());
  if (options.engine == Engine::cuda) {
    detail::resolve(Device::cuda(), resources);
  }
  call.engine = options.engine;
  call.poll = options.poll;
  call.errors.assign(errors.begin(), errors.end());

  const gpu::DeviceScope scope(resources.device);
  ViewLocator locate(resources);
  call.entries.reserve(images.size());
  for (size_t i = 0; i < images.size(); ++i) {
    if (const std::optional<Image>& image = images[i]) {
      call.entries.push_back(
          {i,
           *image,
           locate(*image, i),
           {without_exif_label(own_share(options.exif, i)), own_share(options.icc, i)}});
    }
  }
  if (services.has_gpu()) {
    call.fence = resources.device_outputs.place_fence(options.stream);
  }
  return call;
}

EncodedBatch encode(const Services& services, Encoding call) {
  const gpu::DeviceScope scope(services.resources->device);
  Interruption::watch(
      call.poll, [&](Interruption& interruption) { run_engines(services, call, interruption); });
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
