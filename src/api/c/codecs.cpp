// The C interface's codecs and transfers.
#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_infos : CallResults<ImageInfo> {
  using CallResults::CallResults;
};
struct pixrush_files : CallResults<EncodedFile> {
  using CallResults::CallResults;
};
struct pixrush_mjpeg_splitter : MjpegSplitter {
  using MjpegSplitter::MjpegSplitter;
};
struct pixrush_frames {
  std::vector<MjpegFrame> all;
};
// NOLINTEND(readability-identifier-naming)

namespace {

pixrush_status transfer(Batch (Context::*call)(const ImageList&, const TransferOptions&),
                        pixrush_context* context, const pixrush_image* images, size_t count,
                        const pixrush_transfer_options* options, pixrush_batch** batch,
                        pixrush_error** error) noexcept {
  return create_handle(batch, error, [&] {
    const Inputs inputs(context, images, count);
    const pixrush_transfer_options c_struct = read_options(options);
    return pixrush_batch(
        with_modes_checked(
            (context->*call)(inputs.list, from_c(c_struct, count, context->device())), c_struct.out,
            count),
        inputs.failures);
  });
}

template <class Handle>
pixrush_status take_result(pixrush_pending* pending, Handle** handle,
                           pixrush_error** error) noexcept {
  return create_handle(handle, error, [&] {
    auto results = result_of<decltype(Handle::results)>(pending);
    return Handle(std::move(results), pending->input_failures);
  });
}

}  // namespace

pixrush_status pixrush_decode(pixrush_context* context, const pixrush_source* sources, size_t count,
                              const pixrush_decode_options* options, pixrush_batch** batch,
                              pixrush_error** error) {
  return create_handle(batch, error, [&] {
    return required(context, "context")
        .decode(from_c(sources, count), from_c(read_options(options), count, context->device()));
  });
}

pixrush_status pixrush_submit_decode(pixrush_context* context, const pixrush_source* sources,
                                     size_t count, const pixrush_decode_options* options,
                                     pixrush_pending** pending, pixrush_error** error) {
  return create_handle(pending, error, [&] {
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

void pixrush_pending_free(pixrush_pending* pending) { destroy_handle(pending); }

pixrush_status pixrush_mjpeg_splitter_create(size_t max_frame_bytes,
                                             pixrush_mjpeg_splitter** splitter,
                                             pixrush_error** error) {
  return create_handle(splitter, error, [&] {
    return max_frame_bytes > 0 ? max_frame_bytes : MjpegSplitter::kDefaultMaxFrameBytes;
  });
}

pixrush_status pixrush_mjpeg_splitter_feed(pixrush_mjpeg_splitter* splitter, const void* data,
                                           size_t data_bytes, pixrush_frames** frames,
                                           pixrush_error** error) {
  return create_handle(frames, error, [&] {
    return pixrush_frames{
        required(splitter, "splitter")
            .feed(span_of(static_cast<const uint8_t*>(data), data_bytes, "data"))};
  });
}

pixrush_status pixrush_mjpeg_splitter_finish(pixrush_mjpeg_splitter* splitter,
                                             pixrush_frames** frames, pixrush_error** error) {
  return create_handle(frames, error,
                       [&] { return pixrush_frames{required(splitter, "splitter").finish()}; });
}

uint64_t pixrush_mjpeg_splitter_dropped(const pixrush_mjpeg_splitter* splitter) {
  return splitter != nullptr ? splitter->dropped() : 0;
}

void pixrush_mjpeg_splitter_free(pixrush_mjpeg_splitter* splitter) { destroy_handle(splitter); }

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

void pixrush_frames_free(pixrush_frames* frames) { destroy_handle(frames); }

pixrush_status pixrush_encode(pixrush_context* context, const pixrush_image* images, size_t count,
                              pixrush_format format, const pixrush_encode_options* options,
                              pixrush_files** files, pixrush_error** error) {
  return create_handle(files, error, [&] {
    const Inputs inputs(context, images, count);
    return pixrush_files(
        context->encode(inputs.list, format_from_c(format), from_c(read_options(options))),
        inputs.failures);
  });
}

pixrush_status pixrush_submit_encode(pixrush_context* context, const pixrush_image* images,
                                     size_t count, pixrush_format format,
                                     const pixrush_encode_options* options,
                                     pixrush_pending** pending, pixrush_error** error) {
  return create_handle(pending, error, [&] {
    const Inputs inputs(context, images, count);
    return pixrush_pending{
        context->submit_encode(inputs.list, format_from_c(format), from_c(read_options(options))),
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

void pixrush_files_free(pixrush_files* files) { destroy_handle(files); }

pixrush_status pixrush_info(pixrush_context* context, const pixrush_source* sources, size_t count,
                            pixrush_infos** infos, pixrush_error** error) {
  return create_handle(infos, error,
                       [&] { return required(context, "context").info(from_c(sources, count)); });
}

pixrush_status pixrush_infos_entries(const pixrush_infos* infos, pixrush_image_info* entries,
                                     size_t count, pixrush_error** error) {
  return guarded(error, [&] { write_entries(required(infos, "infos"), entries, count); });
}

void pixrush_infos_free(pixrush_infos* infos) { destroy_handle(infos); }

pixrush_status pixrush_upload(pixrush_context* context, const pixrush_image* images, size_t count,
                              const pixrush_transfer_options* options, pixrush_batch** batch,
                              pixrush_error** error) {
  return transfer(&Context::upload, context, images, count, options, batch, error);
}

pixrush_status pixrush_download(pixrush_context* context, const pixrush_image* images, size_t count,
                                const pixrush_transfer_options* options, pixrush_batch** batch,
                                pixrush_error** error) {
  return transfer(&Context::download, context, images, count, options, batch, error);
}
