// The C interface's errors, contexts and batches.
#include "api/c/calls.hpp"

using namespace pixrush;
using namespace pixrush::c;

// NOLINTNEXTLINE(readability-identifier-naming): this is C's name.
struct pixrush_pinned {
  PinnedBuffer buffer;
};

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

void pixrush_error_free(pixrush_error* error) { destroy_handle(error); }

pixrush_status pixrush_context_create(const pixrush_context_options* options,
                                      pixrush_context** context, pixrush_error** error) {
  return create_handle(context, error, [&] { return from_c(read_options(options)); });
}

void pixrush_context_free(pixrush_context* context) { destroy_handle(context); }

pixrush_status pixrush_context_describe(const pixrush_context* context,
                                        pixrush_context_state* state, pixrush_error** error) {
  return guarded(error, [&] {
    const MemoryUse use = required(context, "context").memory_use();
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
  return create_handle(pinned, error, [&] {
    return pixrush_pinned{required(context, "context").allocate_pinned(bytes)};
  });
}

void* pixrush_pinned_data(const pixrush_pinned* pinned) {
  return pinned != nullptr ? pinned->buffer.bytes().data() : nullptr;
}

void pixrush_pinned_free(pixrush_pinned* pinned) { destroy_handle(pinned); }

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

void pixrush_batch_free(pixrush_batch* batch) { destroy_handle(batch); }
