// The calls of a context. Each releases the GIL while it works.
#pragma once

#include <nanobind/stl/variant.h>

#include <atomic>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "core/process.hpp"
#include "python/native/results.hpp"
#include "python/native/sources.hpp"
#include "python/native/tensors.hpp"

namespace pixrush::python {

BatchResults decode(Context& context, const AnyList& items, DecodeOptions options,
                    const ImageArgument* out);
// decode_one() and load_one() are the calls for one source, with keywords that the option tables
// cover. They make few Python objects, since those limit the rate of many threads. A failed decode
// raises.
ImageHandle decode_one(Context& context, nb::handle source, const Keywords& keywords);
ValuesAndErrors<InfoObject> info(Context& context, const AnyList& items);
BatchResults transfer(Context& context, const ImageArgument& images, bool is_upload, Stream stream,
                      const ImageArgument* out);

// The tensor, the errors, the rows that are not valid, and the warnings by row.
using LoadResults =
    Tuple<TensorHandle, List<ErrorObject>, List<int>, nb::typed<nb::dict, int, nb::str>>;

LoadResults load(Context& context, const AnyList& items, LoadOptions options,
                 const TensorArgument* out);
// Returns only the tensor if there is no error or warning.
std::variant<TensorHandle, LoadResults> load_one(Context& context, nb::handle source,
                                                 const Keywords& keywords);
LoadResults results_of(const Loaded& loaded, std::span<const Source> sources,
                       const TensorArgument* out);

// The format and options of an encode. The options point into `metadata`.
struct EncodeRequest {
  Format format;
  EncodeOptions options;
  std::vector<nb::bytes> metadata;
};

ValuesAndErrors<FileObject> encode(Context& context, const ImageArgument& images,
                                   const EncodeRequest& request);

// A submitted call, and everything that must live until it is complete. Destroying it cancels the
// call.
class PendingCall {
 public:
  PendingCall(Context& context, const AnyList& items, DecodeOptions options,
              const ImageArgument* out);
  PendingCall(Context& context, const ImageArgument& images, const EncodeRequest& request);
  PendingCall(Context& context, const AnyList& items, LoadOptions options,
              const TensorArgument* out);
  PendingCall(const PendingCall&) = delete;
  PendingCall& operator=(const PendingCall&) = delete;
  ~PendingCall();

  // Waits for at most that long, and returns whether the call is complete.
  [[nodiscard]] bool wait(double seconds) const;
  // Returns the results. Call it only once, after the call is complete.
  AnyTuple take();

 private:
  using AnyPending = std::variant<Pending<Batch>, Pending<EncodedBatch>, Pending<Loaded>>;

  [[nodiscard]] Poll cancel_if_dropped() const;
  bool withdraw();
  [[nodiscard]] bool wait_for(std::chrono::nanoseconds timeout) const;

  Process process_;
  Sources sources_;
  std::optional<ImageArgument> images_;   // A decode's outputs, or an encode's inputs.
  std::optional<TensorArgument> tensor_;  // A load's output.
  std::vector<nb::bytes> metadata_;
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<AnyPending> pending_;
};

}  // namespace pixrush::python
