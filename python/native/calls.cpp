#include "python/native/calls.hpp"

#include "core/fail.hpp"

namespace pixrush::python {
namespace {

std::vector<ImageView> views_of(const Context& context, const Images* out, size_t count,
                                Stream stream) {
  if (out == nullptr) {
    return {};
  }
  if (out->size() != count) {  // The library would take an empty list for none.
    fail(ErrorKind::invalid_argument, "there are ", out->size(), " outputs for ", count, " images");
  }
  check_reach(context, out->device(), "outputs");
  out->operand().precede(context, stream);
  return out->views();
}

std::optional<TensorView> tensor_view_of(const Context& context, const Numbers* out,
                                         Stream stream) {
  if (out == nullptr) {
    return std::nullopt;
  }
  check_reach(context, out->device(), "outputs");
  out->operand().precede(context, stream);
  return out->view();
}

void begin_reading(const Context& context, const Images& images, Stream stream) {
  check_reach(context, images.device(), "images");
  images.operand().precede(context, stream);
}

// As std::visit, which may throw, and so does not suit a destructor.
template <class Variant, class Ask>
bool ask_pending(Variant* pending, const Ask& ask) {
  if (auto* decode = std::get_if<Pending<Batch>>(pending)) {
    return ask(*decode);
  }
  auto* load = std::get_if<Pending<Loaded>>(pending);
  return load != nullptr ? ask(*load) : ask(*std::get_if<Pending<EncodedBatch>>(pending));
}

}  // namespace

nb::tuple decode(Context& context, const nb::list& items, DecodeOptions options,
                 const Images* out) {
  const Sources sources(items);
  options.out = views_of(context, out, sources.all().size(), options.stream);
  const Batch batch = interruptibly(
      std::move(options), [&](const auto& all) { return context.decode(sources.all(), all); });
  return results_of(batch, sources.all(), out);
}

nb::tuple info(Context& context, const nb::list& items) {
  const Sources sources(items);
  return results_of(
      interruptibly(InfoOptions{},
                    [&](const auto& all) { return context.info(sources.all(), all); }),
      sources.all());
}

nb::tuple transfer(Context& context, const Images& images, bool up, Stream stream,
                   const Images* out) {
  begin_reading(context, images, stream);
  const Batch batch = interruptibly(
      TransferOptions{.stream = stream, .out = views_of(context, out, images.size(), stream)},
      [&](const auto& all) {
        return up ? context.upload(images.list(), all) : context.download(images.list(), all);
      });
  return results_of(batch, {}, out);
}

nb::tuple load(Context& context, const nb::list& items, LoadOptions options, const Numbers* out) {
  const Sources sources(items);
  options.out = tensor_view_of(context, out, options.stream);
  const Loaded loaded = interruptibly(
      std::move(options), [&](const auto& all) { return context.load(sources.all(), all); });
  return results_of(loaded, sources.all(), out);
}

nb::tuple results_of(const Loaded& loaded, std::span<const Source> sources, const Numbers* out) {
  nb::list errors;
  for (const Error& error : loaded.errors) {
    errors.append(exception_for(error, sources));
  }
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
      HeldTensor{loaded.tensor,
                 out != nullptr ? out->memory() : Memory::of_complete(loaded.tensor)},
      errors, invalid_rows, warnings);
}

nb::tuple encode(Context& context, const Images& images, const EncodeSettings& settings) {
  begin_reading(context, images, settings.options.stream);
  return results_of(interruptibly(settings.options, [&](const auto& all) {
    return context.encode(images.list(), settings.format, all);
  }));
}

Submitted::Submitted(Context& context, const nb::list& items, DecodeOptions options,
                     const Images* out)
    : sources_(items), images_(out != nullptr ? std::optional(*out) : std::nullopt) {
  options.out = views_of(context, out, sources_.all().size(), options.stream);
  options.poll = stop_if_dropped();
  const Unlocked unlocked;
  pending_ = std::make_unique<AnyPending>(context.submit_decode(sources_.all(), options));
}

Submitted::Submitted(Context& context, const Images& images, const EncodeSettings& settings)
    : sources_(nb::list()), images_(images), metadata_(settings.metadata) {
  begin_reading(context, images, settings.options.stream);
  EncodeOptions options = settings.options;
  options.poll = stop_if_dropped();
  const Unlocked unlocked;
  pending_ =
      std::make_unique<AnyPending>(context.submit_encode(images.list(), settings.format, options));
}

Submitted::Submitted(Context& context, const nb::list& items, LoadOptions options,
                     const Numbers* out)
    : sources_(items), numbers_(out != nullptr ? std::optional(*out) : std::nullopt) {
  options.out = tensor_view_of(context, out, options.stream);
  options.poll = stop_if_dropped();
  const Unlocked unlocked;
  pending_ = std::make_unique<AnyPending>(context.submit_load(sources_.all(), options));
}

Submitted::~Submitted() {
  *dropped_ = true;
  if (!process_.is_this()) {
    abandon(std::move(pending_));
  } else if (!withdraw() && !wait_for({})) {
    const Unlocked unlocked;
    pending_.reset();
  }
}

Poll Submitted::stop_if_dropped() const {
  return [dropped = dropped_] {
    if (*dropped) {
      fail(ErrorKind::invalid_argument, "the call was dropped");
    }
  };
}

bool Submitted::withdraw() {
  return ask_pending(pending_.get(), [](auto& call) { return call.withdraw(); });
}

bool Submitted::wait_for(std::chrono::nanoseconds time) const {
  return ask_pending(pending_.get(), [time](const auto& call) { return call.wait_for(time); });
}

bool Submitted::wait(double seconds) const {
  if (wait_for({})) {
    return true;
  }
  if (!process_.is_this()) {
    fail(ErrorKind::invalid_argument,
         "this call was submitted before a fork, and runs in the parent");
  }
  if (seconds <= 0) {
    return false;  // With the lock held, since another thread may be about to take the result.
  }
  const Unlocked unlocked;
  return wait_for(
      std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds)));
}

nb::tuple Submitted::take() {
  if (auto* decode = std::get_if<Pending<Batch>>(pending_.get())) {
    return results_of(decode->get(), sources_.all(), images_ ? &*images_ : nullptr);
  }
  if (auto* loading = std::get_if<Pending<Loaded>>(pending_.get())) {
    return results_of(loading->get(), sources_.all(), numbers_ ? &*numbers_ : nullptr);
  }
  return results_of(std::get<Pending<EncodedBatch>>(*pending_).get());
}

}  // namespace pixrush::python
