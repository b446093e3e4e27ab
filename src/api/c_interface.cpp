// The C interface's contexts, batches and codecs, on the C++ interface.
#include "api/c_calls.hpp"

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_infos : pixrush::c::Outcome<pixrush::ImageInfo> {
  using Outcome::Outcome;
};
struct pixrush_files : pixrush::c::Outcome<pixrush::EncodedFile> {
  using Outcome::Outcome;
};
struct pixrush_pinned {
  pixrush::PinnedBuffer buffer;
};
struct pixrush_mjpeg_splitter : pixrush::MjpegSplitter {
  using MjpegSplitter::MjpegSplitter;
};
struct pixrush_frames {
  std::vector<pixrush::MjpegFrame> all;
};
// NOLINTEND(readability-identifier-naming)

namespace pixrush::c {
namespace {

template <class T, class Entry>
void write_entries(const Outcome<T>& outcome, Entry* entries, size_t count) {
  check_entry_count(outcome.results.size(), count);
  write_array(entries, count, "the entries", [&](size_t i) {
    if (outcome.results.ok(i)) {
      return to_c(outcome.results[i]);
    }
    Entry entry{};
    entry.status = outcome.failures.at(i).status;
    entry.message = outcome.failures.at(i).message.c_str();
    return entry;
  });
}

pixrush_status transfer(Batch (Context::*call)(const ImageList&, const TransferOptions&),
                        pixrush_context* context, const pixrush_image* images, size_t count,
                        const pixrush_transfer_options* options, pixrush_batch** batch,
                        pixrush_error** error) noexcept {
  return hand_out(batch, error, [&] {
    const Inputs inputs(context, images, count);
    return pixrush_batch(
        (context->*call)(inputs.list, from_c(read_options(options), count, context->device())),
        inputs.failures);
  });
}

template <class Handle>
pixrush_status take_result(pixrush_pending* pending, Handle** handle,
                           pixrush_error** error) noexcept {
  return hand_out(handle, error, [&] {
    auto results = result_of<decltype(Handle::results)>(pending);
    return Handle(std::move(results), pending->passed_on);
  });
}

}  // namespace
}  // namespace pixrush::c

using namespace pixrush::c;

const char* pixrush_version() { return PIXRUSH_VERSION; }

const char* pixrush_status_name(pixrush_status status) {
  const char* name = status == PIXRUSH_OK ? "ok" : "unknown";
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
  guarded(nullptr, [&] { name = to_string(kind_of(status)).data(); });
  return name;
}

const char* pixrush_error_message(const pixrush_error* error) {
  return error != nullptr ? error->c_str() : "";
}

void pixrush_error_free(pixrush_error* error) { take_back(error); }

pixrush_status pixrush_context_create(const pixrush_context_options* options,
                                      pixrush_context** context, pixrush_error** error) {
  return hand_out(context, error, [&] { return from_c(read_options(options)); });
}

void pixrush_context_free(pixrush_context* context) { take_back(context); }

pixrush_status pixrush_context_describe(const pixrush_context* context,
                                        pixrush_context_state* state, pixrush_error** error) {
  return guarded(error, [&] {
    const pixrush::MemoryUse use = required(context, "context").memory_use();
    write_one(state, "state",
              {.size = 0,
               .gpu_problem = context->gpu_problem().c_str(),
               .workspace_bytes = use.workspace_bytes,
               .pinned_bytes = use.pinned_bytes,
               .output_bytes = use.output_bytes,
               .gpu = context->device().index(),
               .threads = context->threads()});
  });
}

pixrush_status pixrush_context_release_memory(pixrush_context* context, pixrush_error** error) {
  return guarded(error, [&] { required(context, "context").release_memory(); });
}

pixrush_status pixrush_pinned_create(pixrush_context* context, size_t bytes,
                                     pixrush_pinned** pinned, pixrush_error** error) {
  return hand_out(pinned, error, [&] {
    return pixrush_pinned{required(context, "context").allocate_pinned(bytes)};
  });
}

void* pixrush_pinned_data(const pixrush_pinned* pinned) {
  return pinned != nullptr ? pinned->buffer.bytes().data() : nullptr;
}

void pixrush_pinned_free(pixrush_pinned* pinned) { take_back(pinned); }

pixrush_status pixrush_image_planes(const pixrush_image* image, pixrush_image* planes,
                                    size_t* count, pixrush_error** error) {
  return guarded(error, [&] {
    required(count, "count") = 0;
    const std::vector<pixrush_image> all = planes_of(read_one(image, "image"));
    write_array(planes, all.size(), "planes", [&](size_t i) { return all[i]; });
    *count = all.size();
  });
}

size_t pixrush_batch_size(const pixrush_batch* batch) {
  return batch != nullptr ? batch->results.size() : 0;
}

pixrush_status pixrush_batch_images(const pixrush_batch* batch, pixrush_image* images, size_t count,
                                    pixrush_error** error) {
  return guarded(error, [&] { write_entries(required(batch, "batch"), images, count); });
}

void pixrush_batch_free(pixrush_batch* batch) { take_back(batch); }

pixrush_status pixrush_decode(pixrush_context* context, const pixrush_source* sources, size_t count,
                              const pixrush_decode_options* options, pixrush_batch** batch,
                              pixrush_error** error) {
  return hand_out(batch, error, [&] {
    return required(context, "context")
        .decode(from_c(sources, count), from_c(read_options(options), count, context->device()));
  });
}

pixrush_status pixrush_submit_decode(pixrush_context* context, const pixrush_source* sources,
                                     size_t count, const pixrush_decode_options* options,
                                     pixrush_pending** pending, pixrush_error** error) {
  return hand_out(pending, error, [&] {
    return pixrush_pending{
        required(context, "context")
            .submit_decode(from_c(sources, count),
                           from_c(read_options(options), count, context->device()))};
  });
}

int32_t pixrush_pending_ready(const pixrush_pending* pending) {
  const auto is_ready = [](const auto& call) { return call.ready(); };
  return pending == nullptr || std::visit(is_ready, pending->call) ? 1 : 0;
}

pixrush_status pixrush_pending_get_batch(pixrush_pending* pending, pixrush_batch** batch,
                                         pixrush_error** error) {
  return take_result(pending, batch, error);
}

void pixrush_pending_free(pixrush_pending* pending) { take_back(pending); }

pixrush_status pixrush_mjpeg_splitter_create(size_t max_frame_bytes,
                                             pixrush_mjpeg_splitter** splitter,
                                             pixrush_error** error) {
  return hand_out(splitter, error, [&] {
    return max_frame_bytes > 0 ? max_frame_bytes : pixrush::MjpegSplitter::kDefaultMaxFrameBytes;
  });
}

pixrush_status pixrush_mjpeg_splitter_feed(pixrush_mjpeg_splitter* splitter, const void* data,
                                           size_t data_bytes, pixrush_frames** frames,
                                           pixrush_error** error) {
  return hand_out(frames, error, [&] {
    return pixrush_frames{
        required(splitter, "splitter")
            .feed(span_of(static_cast<const uint8_t*>(data), data_bytes, "data"))};
  });
}

pixrush_status pixrush_mjpeg_splitter_finish(pixrush_mjpeg_splitter* splitter,
                                             pixrush_frames** frames, pixrush_error** error) {
  return hand_out(frames, error,
                  [&] { return pixrush_frames{required(splitter, "splitter").finish()}; });
}

uint64_t pixrush_mjpeg_splitter_dropped(const pixrush_mjpeg_splitter* splitter) {
  return splitter != nullptr ? splitter->dropped() : 0;
}

void pixrush_mjpeg_splitter_free(pixrush_mjpeg_splitter* splitter) { take_back(splitter); }

size_t pixrush_frames_size(const pixrush_frames* frames) {
  return frames != nullptr ? frames->all.size() : 0;
}

pixrush_status pixrush_frames_sources(const pixrush_frames* frames, pixrush_source* sources,
                                      size_t count, pixrush_error** error) {
  return guarded(error, [&] {
    check_entry_count(required(frames, "frames").all.size(), count);
    write_array(sources, count, "sources", [&](size_t i) {
      pixrush_source source{};
      source.data = frames->all[i].bytes.data();
      source.data_bytes = frames->all[i].bytes.size();
      return source;
    });
  });
}

void pixrush_frames_free(pixrush_frames* frames) { take_back(frames); }

pixrush_status pixrush_encode(pixrush_context* context, const pixrush_image* images, size_t count,
                              pixrush_format format, const pixrush_encode_options* options,
                              pixrush_files** files, pixrush_error** error) {
  return hand_out(files, error, [&] {
    const Inputs inputs(context, images, count);
    return pixrush_files(
        context->encode(inputs.list, format_named(format), from_c(read_options(options))),
        inputs.failures);
  });
}

pixrush_status pixrush_submit_encode(pixrush_context* context, const pixrush_image* images,
                                     size_t count, pixrush_format format,
                                     const pixrush_encode_options* options,
                                     pixrush_pending** pending, pixrush_error** error) {
  return hand_out(pending, error, [&] {
    const Inputs inputs(context, images, count);
    return pixrush_pending{
        context->submit_encode(inputs.list, format_named(format), from_c(read_options(options))),
        inputs.failures};
  });
}

pixrush_status pixrush_pending_get_files(pixrush_pending* pending, pixrush_files** files,
                                         pixrush_error** error) {
  return take_result(pending, files, error);
}

pixrush_status pixrush_files_entries(const pixrush_files* files, pixrush_file* entries,
                                     size_t count, pixrush_error** error) {
  return guarded(error, [&] { write_entries(required(files, "files"), entries, count); });
}

void pixrush_files_free(pixrush_files* files) { take_back(files); }

pixrush_status pixrush_info(pixrush_context* context, const pixrush_source* sources, size_t count,
                            pixrush_infos** infos, pixrush_error** error) {
  return hand_out(infos, error,
                  [&] { return required(context, "context").info(from_c(sources, count)); });
}

pixrush_status pixrush_infos_entries(const pixrush_infos* infos, pixrush_image_info* entries,
                                     size_t count, pixrush_error** error) {
  return guarded(error, [&] { write_entries(required(infos, "infos"), entries, count); });
}

void pixrush_infos_free(pixrush_infos* infos) { take_back(infos); }

pixrush_status pixrush_upload(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_transfer_options* options, pixrush_batch** batch,
                              pixrush_error** error) {
  return transfer(&pixrush::Context::upload, context, images, count, options, batch, error);
}

pixrush_status pixrush_download(pixrush_context* context, const pixrush_image* images, size_t count,
                                const pixrush_transfer_options* options, pixrush_batch** batch,
                                pixrush_error** error) {
  return transfer(&pixrush::Context::download, context, images, count, options, batch, error);
}
