// The C interface's handles, and how its functions turn exceptions into statuses.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <variant>

#include "api/c/structs.hpp"

namespace pixrush::c {

struct Failure {
  pixrush_status status;
  std::string message;
};

using Failures = std::map<size_t, Failure>;

// A call's results, and their errors by index in the form that C returns.
template <class T>
struct CallResults {
  // Entries that had failed before the call keep their original status and message.
  explicit CallResults(Results<T> all, Failures input_failures = {})
      : results(std::move(all)), failures(std::move(input_failures)) {
    for (const Error& error : results.errors()) {
      failures.emplace(error.index().value_or(0), Failure{status_of(error.kind()), error.what()});
    }
  }

  Results<T> results;
  Failures failures;
};

}  // namespace pixrush::c

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
struct pixrush_error : std::string {
  using std::string::string;
};
struct pixrush_context : pixrush::Context {
  using Context::Context;
};
struct pixrush_batch : pixrush::c::CallResults<pixrush::Image> {
  using CallResults::CallResults;
};
struct pixrush_pending {
  std::variant<pixrush::Pending<pixrush::Batch>, pixrush::Pending<pixrush::EncodedBatch>,
               pixrush::Pending<pixrush::Loaded>>
      call;
  pixrush::c::Failures input_failures{};
};
struct pixrush_tensors {
  std::vector<pixrush::Tensor> all;
};
struct pixrush_workspace : pixrush::Workspace {};
// NOLINTEND(readability-identifier-naming)

namespace pixrush::c {

inline pixrush_status report(pixrush_status status, const char* message,
                             pixrush_error** error) noexcept {
  try {
    if (error != nullptr) {
      *error = std::make_unique<pixrush_error>(message).release();
    }
    return status;
  } catch (const std::bad_alloc&) {
    return PIXRUSH_ERROR_OUT_OF_MEMORY;
  }
}

template <class Work>
pixrush_status guarded(pixrush_error** error, const Work& work) noexcept {
  if (error != nullptr) {
    *error = nullptr;
  }
  try {
    work();
    return PIXRUSH_OK;
  } catch (const Error& failure) {
    return report(status_of(failure.kind()), failure.what(), error);
  } catch (const std::exception& failure) {  // The host has run out of memory or threads.
    return report(PIXRUSH_ERROR_OUT_OF_MEMORY, failure.what(), error);
  }
}

// Gives the caller a handle to what make() returns.
template <class Handle, class Make>
pixrush_status create_handle(Handle** handle, pixrush_error** error, const Make& make) noexcept {
  return guarded(error, [&] {
    required(handle, "the place for the result") = nullptr;
    *handle = std::make_unique<Handle>(make()).release();
  });
}

template <class Handle>
void destroy_handle(Handle* handle) noexcept {
  const std::unique_ptr<Handle> owner(handle);
}

template <class Result>
Result result_of(pixrush_pending* pending) {
  auto* call = std::get_if<Pending<Result>>(&required(pending, "pending").call);
  if (call == nullptr) {
    fail(ErrorKind::invalid_argument,
         "pixrush_pending_get_batch is for a decode, pixrush_pending_get_files for an encode, and "
         "pixrush_pending_get_loaded for a load");
  }
  return call->get();
}

inline void check_entry_count(size_t entries, size_t count) {
  if (count != entries) {
    fail(ErrorKind::invalid_argument, "there are ", entries, " entries, and not ", count);
  }
}

template <class T, class Entry>
void write_entries(const CallResults<T>& call_results, Entry* entries, size_t count) {
  check_entry_count(call_results.results.size(), count);
  write_array(entries, count, "the entries", [&](size_t i) {
    if (call_results.results.ok(i)) {
      return to_c(call_results.results[i]);
    }
    Entry entry{};
    entry.status = call_results.failures.at(i).status;
    entry.message = call_results.failures.at(i).message.c_str();
    return entry;
  });
}

// The images that a call is given.
struct Inputs {
  Inputs(const pixrush_context* context, const pixrush_image* images, size_t count)
      : Inputs(required(context, "context").device(), images, count) {}
  Inputs(Device context_device, const pixrush_image* images, size_t count) {
    const bool is_current_size = have_current_size(images, count, "images");
    const std::vector<pixrush_image> copies =
        read_array(images, is_current_size ? 0 : count, "images");
    const std::span<const pixrush_image> all(is_current_size ? images : copies.data(), count);
    list = from_c(all, context_device);
    for (size_t i = 0; i < count; ++i) {
      if (const pixrush_image& image = all[i]; image.status != PIXRUSH_OK) {
        failures[i] = {status_of(kind_of(image.status)),
                       image.message != nullptr ? image.message : ""};
      }
    }
  }

  ImageList list;
  Failures failures;
};

RunOptions run_options_of(const pixrush_run_options* run, Device context_device);

// Runs an operator that makes one image from each input. call(images, run) calls the C++ operator.
template <class Call>
pixrush_status map_images(pixrush_context* context, const pixrush_image* images, size_t count,
                          const pixrush_run_options* run, pixrush_batch** batch,
                          pixrush_error** error, const Call& call) noexcept {
  return create_handle(batch, error, [&] {
    const Inputs inputs(context, images, count);
    const pixrush_run_options c_struct = read_options(run);
    return pixrush_batch(
        with_modes_checked(call(inputs.list, run_options_of(run, context->device())), c_struct.out,
                           c_struct.out_count),
        inputs.failures);
  });
}

}  // namespace pixrush::c
