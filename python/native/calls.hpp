// The calls of a context, each without the interpreter's lock while it works.
#pragma once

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

nb::tuple decode(Context& context, const nb::list& items, DecodeOptions options, const Images* out);
nb::tuple info(Context& context, const nb::list& items);
nb::tuple transfer(Context& context, const Images& images, bool up, Stream stream,
                   const Images* out);

// These give a tensor, a list of the errors, a list of the rows that are not valid, and the
// warnings by row.
nb::tuple load(Context& context, const nb::list& items, LoadOptions options, const Numbers* out);
nb::tuple results_of(const Loaded& loaded, std::span<const Source> sources, const Numbers* out);

// Its options point into its metadata.
struct EncodeSettings {
  Format format;
  EncodeOptions options;
  std::vector<nb::bytes> metadata;
};

nb::tuple encode(Context& context, const Images& images, const EncodeSettings& settings);

// A submitted call, and all that must live until it is complete. Dropping it stops the call.
class Submitted {
 public:
  Submitted(Context& context, const nb::list& items, DecodeOptions options, const Images* out);
  Submitted(Context& context, const Images& images, const EncodeSettings& settings);
  Submitted(Context& context, const nb::list& items, LoadOptions options, const Numbers* out);
  Submitted(const Submitted&) = delete;
  Submitted& operator=(const Submitted&) = delete;
  ~Submitted();

  // Returns whether the call is complete.
  [[nodiscard]] bool wait(double seconds) const;
  // Once it is, and only once.
  nb::tuple take();

 private:
  using AnyPending = std::variant<Pending<Batch>, Pending<EncodedBatch>, Pending<Loaded>>;

  [[nodiscard]] Poll stop_if_dropped() const;
  bool withdraw();
  [[nodiscard]] bool wait_for(std::chrono::nanoseconds time) const;

  Process process_;
  Sources sources_;
  std::optional<Images> images_;    // A decode's outputs, or an encode's inputs.
  std::optional<Numbers> numbers_;  // A load's output.
  std::vector<nb::bytes> metadata_;
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<AnyPending> pending_;
};

}  // namespace pixrush::python
