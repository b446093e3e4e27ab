#include "python/native/calls.hpp"

#include "core/fail.hpp"
#include "python/native/options.hpp"

namespace pixrush::python {
namespace {

std::vector<ImageView> views_of(const Context& context, const ImageArgument* out, size_t count,
                                Stream stream) {
  if (out == nullptr) {
    return {};
  }
  if (out->size() != count) {  // The library reads an empty list as no `out`.
    fail(ErrorKind::invalid_argument, "there are ", out->size(), " outputs for ", count, " images");
  }
  check_device(context, out->device(), "outputs");
  out->operand().stream_wait(context, stream);
  return out->views();
}

void set_output(const Context& context, const TensorArgument* out, LoadOptions& options) {
  if (out == nullptr) {
    return;
  }
  check_device(context, out->device(), "outputs");
  if (out->is_channels_last() && std::exchange(options.layout, Layout::hwc) != Layout::chw) {
    fail(ErrorKind::invalid_argument, "out must be contiguous with layout hwc");
  }
  out->operand().stream_wait(context, options.stream);
  options.out = out->view();
}

void wait_for_inputs(const Context& context, const ImageArgument& images, Stream stream) {
  check_device(context, images.device(), "images");
  images.operand().stream_wait(context, stream);
}

// Replaces std::visit, which may throw and so cannot be used in a destructor.
template <class Variant, class Visit>
bool visit_pending(Variant* pending, const Visit& visit) {
  if (auto* decode = std::get_if<Pending<Batch>>(pending)) {
    return visit(*decode);
  }
  auto* load = std::get_if<Pending<Loaded>>(pending);
  return load != nullptr ? visit(*load) : visit(*std::get_if<Pending<EncodedBatch>>(pending));
}

}  // namespace

BatchResults decode(Context& context, const AnyList& items, DecodeOptions options,
                    const ImageArgument* out) {
  const Sources sources(items);
  options.out = views_of(context, out, sources.all().size(), options.stream);
  Batch batch = interruptibly(std::move(options),
                              [&](const auto& all) { return context.decode(sources.all(), all); });
  return results_of(std::move(batch), sources.all(), out);
}

ImageHandle decode_one(Context& context, nb::handle source, const Keywords& keywords) {
  const Sources sources(nb::make_tuple(source));
  const Batch batch = interruptibly(read_options<DecodeOptions>(keywords, 1), [&](const auto& all) {
    return context.decode(sources.all(), all);
  });
  if (!batch.ok(0)) {
    const ErrorObject error = exception_for(batch.error(0), sources.all());
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
  }
  return {batch[0], Memory::of_completed(batch[0])};
}

ValuesAndErrors<InfoObject> info(Context& context, const AnyList& items) {
  const Sources sources(items);
  return results_of(
      interruptibly(InfoOptions{},
                    [&](const auto& all) { return context.info(sources.all(), all); }),
      sources.all());
}

BatchResults transfer(Context& context, const ImageArgument& images, bool is_upload, Stream stream,
                      const ImageArgument* out) {
  wait_for_inputs(context, images, stream);
  Batch batch = interruptibly(
      TransferOptions{.stream = stream, .out = views_of(context, out, images.size(), stream)},
      [&](const auto& all) {
        return is_upload ? context.upload(images.list(), all)
                         : context.download(images.list(), all);
      });
  return results_of(std::move(batch), {}, out);
}

LoadResults load(Context& context, const AnyList& items, LoadOptions options,
                 const TensorArgument* out) {
  const Sources sources(items, {Sources::Role::load, &context, 0});
  set_output(context, out, options);
  const Loaded loaded = interruptibly(
      std::move(options), [&](const auto& all) { return context.load(sources.all(), all); });
  return results_of(loaded, sources.all(), out);
}

std::variant<TensorHandle, LoadResults> load_one(Context& context, nb::handle source,
                                                 const Keywords& keywords) {
  const Sources sources(nb::make_tuple(source), {Sources::Role::load, &context, 0});
  const Loaded loaded = interruptibly(read_options<LoadOptions>(keywords, 1), [&](const auto& all) {
    return context.load(sources.all(), all);
  });
  if (loaded.errors.empty() && loaded.warnings[0].empty()) {
    return TensorHandle{loaded.tensor, Memory::of_completed(loaded.tensor)};
  }
  return results_of(loaded, sources.all(), nullptr);
}

LoadResults results_of(const Loaded& loaded, std::span<const Source> sources,
                       const TensorArgument* out) {
  nb::list invalid_rows;
  nb::dict warnings;
  for (size_t row = 0; row < loaded.valid.size(); ++row) {
    if (!loaded.valid[row]) {
      invalid_rows.append(row);
    }
    if (!loaded.warnings[row].empty()) {
      warnings[nb::int_(row)] = text_of(loaded.warnings[row]);
    }
  }
  return nb::make_tuple(
      TensorHandle{loaded.tensor,
                   out != nullptr ? out->memory() : Memory::of_completed(loaded.tensor),
                   out != nullptr && out->is_channels_last()},
      exceptions_for(loaded.errors, sources), invalid_rows, warnings);
}

ValuesAndErrors<FileObject> encode(Context& context, const ImageArgument& images,
                                   const EncodeRequest& request) {
  wait_for_inputs(context, images, request.options.stream);
  return results_of(interruptibly(request.options, [&](const auto& all) {
    return context.encode(images.list(), request.format, all);
  }));
}

PendingCall::PendingCall(Context& context, const AnyList& items, DecodeOptions options,
                         const ImageArgument* out)
    : sources_(items), images_(out != nullptr ? std::optional(*out) : std::nullopt) {
  options.out = views_of(context, out, sources_.all().size(), options.stream);
  options.poll = cancel_if_dropped();
  const GilRelease released;
  pending_ = std::make_unique<AnyPending>(context.submit_decode(sources_.all(), options));
}

PendingCall::PendingCall(Context& context, const ImageArgument& images,
                         const EncodeRequest& request)
    : sources_(nb::list()), images_(images), metadata_(request.metadata) {
  wait_for_inputs(context, images, request.options.stream);
  EncodeOptions options = request.options;
  options.poll = cancel_if_dropped();
  const GilRelease released;
  pending_ =
      std::make_unique<AnyPending>(context.submit_encode(images.list(), request.format, options));
}

PendingCall::PendingCall(Context& context, const AnyList& items, LoadOptions options,
                         const TensorArgument* out)
    : sources_(items, {Sources::Role::load, &context, 0}),
      tensor_(out != nullptr ? std::optional(*out) : std::nullopt) {
  set_output(context, out, options);
  options.poll = cancel_if_dropped();
  const GilRelease released;
  pending_ = std::make_unique<AnyPending>(context.submit_load(sources_.all(), options));
}

PendingCall::~PendingCall() {
  *dropped_ = true;
  if (!process_.is_current()) {
    leak(std::move(pending_));
  } else if (!withdraw() && !wait_for({})) {
    const GilRelease released;
    pending_.reset();
  }
}

Poll PendingCall::cancel_if_dropped() const {
  return [dropped = dropped_] {
    if (*dropped) {
      fail(ErrorKind::invalid_argument, "the call was dropped");
    }
  };
}

bool PendingCall::withdraw() {
  return visit_pending(pending_.get(), [](auto& call) { return call.withdraw(); });
}

bool PendingCall::wait_for(std::chrono::nanoseconds timeout) const {
  return visit_pending(pending_.get(),
                       [timeout](const auto& call) { return call.wait_for(timeout); });
}

bool PendingCall::wait(double seconds) const {
  if (wait_for({})) {
    return true;
  }
  if (!process_.is_current()) {
    fail(ErrorKind::invalid_argument,
         "this call was submitted before a fork, and runs in the parent");
  }
  if (seconds <= 0) {
    // The GIL stays held, since another thread may be about to take the result.
    return false;
  }
  const GilRelease released;
  return wait_for(
      std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds)));
}

AnyTuple PendingCall::take() {
  if (auto* decode = std::get_if<Pending<Batch>>(pending_.get())) {
    return {results_of(decode->get(), sources_.all(), images_ ? &*images_ : nullptr)};
  }
  if (auto* loading = std::get_if<Pending<Loaded>>(pending_.get())) {
    return {results_of(loading->get(), sources_.all(), tensor_ ? &*tensor_ : nullptr)};
  }
  return {results_of(std::get<Pending<EncodedBatch>>(*pending_).get())};
}

}  // namespace pixrush::python
