// Chooses the samples of each of a rank's batches.
#pragma once

#include <memory>

#include "pipeline/loader/dataset.hpp"

namespace pixrush::pipeline {

struct Cursor {
  u64 epoch = 0;
  u64 batch = 0;
  bool operator==(const Cursor&) const = default;
};

// One thread at a time may use a sampler. Its options must outlive it.
class Sampler : public Polymorphic {
 public:
  // Returns the number of batches in each epoch, if that is known beforehand.
  [[nodiscard]] virtual std::optional<size_t> batches() const = 0;
  // Returns no entries past the epoch's last batch. After an exception the same batch may be asked
  // for again.
  virtual std::vector<RowEntry> batch_at(Cursor cursor) = 0;
  // Returns a sampler for a forked child, or throws. It must not depend on this one's lock.
  [[nodiscard]] virtual std::unique_ptr<Sampler> for_child() const = 0;
};

std::unique_ptr<Sampler> make_sampler(std::shared_ptr<const Dataset> dataset,
                                      const LoaderOptions& options);
std::unique_ptr<Sampler> make_sampler(std::shared_ptr<SampleStream> stream,
                                      const LoaderOptions& options);

}  // namespace pixrush::pipeline
