#include "python/native/calls.hpp"

#include "core/fail.hpp"

namespace pixrush::python {
namespace {

// Returns work(options), during which Ctrl-C raises as it does in Python's own code.
template <class Options, class Work>
auto interruptibly(Options options, const Work& work) {
  Unlocked unlocked;
  options.poll = [&unlocked] { unlocked.handle_signals(); };
  return work(options);
}

// A context without a GPU cannot tell a GPU's addresses from the host's.
void check_reach(const Context& context, const Images& images, std::string_view role) {
  if (images.device().is_cuda() && images.device() != context.device()) {
    fail(ErrorKind::invalid_argument, "the ", role, " are on ", to_string(images.device()),
         ", and the call is for ", to_string(context.device()));
  }
}

std::vector<ImageView> views_of(const Context& context, const Images* out, size_t count) {
  if (out == nullptr) {
    return {};
  }
  if (out->size() != count) {  // The library would take an empty list for none.
    fail(ErrorKind::invalid_argument, "there are ", out->size(), " outputs for ", count, " images");
  }
  check_reach(context, *out, "outputs");
  return out->views();
}

}  // namespace

nb::tuple decode(Context& context, const nb::list& items, DecodeOptions options,
                 const Images* out) {
  const Sources sources(items);
  options.out = views_of(context, out, sources.all().size());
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
  check_reach(context, images, "images");
  const Batch batch = interruptibly(
      TransferOptions{.stream = stream, .out = views_of(context, out, images.size())},
      [&](const auto& all) {
        return up ? context.upload(images.list(), all) : context.download(images.list(), all);
      });
  return results_of(batch, {}, out);
}

Submitted::Submitted(Context& context, const nb::list& items, DecodeOptions options,
                     const Images* out)
    : sources_(items), out_(out != nullptr ? std::optional(*out) : std::nullopt) {
  options.out = views_of(context, out, sources_.all().size());
  options.poll = [dropped = dropped_] {
    if (*dropped) {
      fail(ErrorKind::invalid_argument, "the call was dropped");
    }
  };
  const Unlocked unlocked;
  pending_ = std::make_unique<Pending<Batch>>(context.submit_decode(sources_.all(), options));
}

Submitted::~Submitted() {
  *dropped_ = true;
  if (!process_.is_this()) {
    abandon(std::move(pending_));
  } else if (!pending_->withdraw() && !pending_->ready()) {
    const Unlocked unlocked;
    pending_.reset();
  }
}

bool Submitted::wait(double seconds) const {
  if (pending_->ready()) {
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
  return pending_->wait_for(
      std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds)));
}

nb::tuple Submitted::take() {
  return results_of(pending_->get(), sources_.all(), out_ ? &*out_ : nullptr);
}

}  // namespace pixrush::python
