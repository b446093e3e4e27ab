// A Python iterable as the stream of a loader.
#pragma once

#include <mutex>

#include "pixrush/context.hpp"
#include "pixrush/loader_sources.hpp"
#include "python/native/sources.hpp"

namespace pixrush::python {

// The object must be made and destroyed with the GIL held, and must outlive its samples.
class IterableStream final : public SampleStream {
 public:
  // open(epoch) returns an iterator. The context must outlive the stream.
  IterableStream(const Context& context, nb::object open)
      : context_(&context), open_(std::move(open)) {}

  void start(std::uint64_t epoch) override;
  void read(std::size_t count, std::vector<LoaderSample>& samples) override;

  // Returns the label of a sample's owner, or None.
  static nb::handle label_of(const std::shared_ptr<const void>& owner);
  // Frees the Python objects of the samples that other threads have released. Needs the GIL.
  void free_released();

 private:
  struct Item {
    Sources sources;
    std::optional<Sources> mask;
    nb::object label;
  };

  LoaderSample sample_of(nb::handle item);

  const Context* context_;
  nb::object open_;
  nb::object iterator_;
  size_t position_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<const Item>> released_;
};

}  // namespace pixrush::python
