// The calls of a context, each without the interpreter's lock while it works.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "core/process.hpp"
#include "python/native/results.hpp"
#include "python/native/sources.hpp"

namespace pixrush::python {

nb::tuple decode(Context& context, const nb::list& items, DecodeOptions options, const Images* out);
nb::tuple info(Context& context, const nb::list& items);
nb::tuple transfer(Context& context, const Images& images, bool up, Stream stream,
                   const Images* out);

// A submitted decode, and all that must live until it is complete. Dropping it stops the call.
class Submitted {
 public:
  Submitted(Context& context, const nb::list& items, DecodeOptions options, const Images* out);
  Submitted(const Submitted&) = delete;
  Submitted& operator=(const Submitted&) = delete;
  ~Submitted();

  // Returns whether the call is complete.
  [[nodiscard]] bool wait(double seconds) const;
  // Once it is, and only once.
  nb::tuple take();

 private:
  Process process_;
  Sources sources_;
  std::optional<Images> out_;
  std::shared_ptr<std::atomic<bool>> dropped_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<Pending<Batch>> pending_;
};

}  // namespace pixrush::python
