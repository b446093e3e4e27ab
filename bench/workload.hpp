// The files of one case, laid out as a stream of different files would be.
#pragma once

#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {

using Files = std::vector<std::vector<u8>>;

// A set of files, and the pixels that the CPU engine makes of them in RGB, without orientation.
class FileSet {
 public:
  // Throws the error of any file that does not decode.
  explicit FileSet(Files files);

  [[nodiscard]] const Files& files() const { return files_; }
  [[nodiscard]] const Image& reference(size_t index) const {
    return references_[index % files_.size()];
  }

 private:
  Files files_;
  Batch references_;
};

class Workload {
 public:
  // Repeats the set's files, each copy in a buffer of its own, which `pinning` pins if it is given.
  Workload(const FileSet& set, size_t batch_size, size_t batches, Context* pinning);

  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  [[nodiscard]] size_t batches() const { return sources_.size() / batch_size_; }
  // Both wrap around.
  [[nodiscard]] std::span<const Source> batch(size_t number) const {
    return std::span(sources_).subspan(number % batches() * batch_size_, batch_size_);
  }
  [[nodiscard]] const Image& reference(size_t number, size_t index) const {
    return set_->reference(number % batches() * batch_size_ + index);
  }
  // The bytes of the largest image at `index` of any batch.
  [[nodiscard]] size_t slot_bytes(size_t index) const;

 private:
  const FileSet* set_;
  size_t batch_size_;
  Files pageable_;
  std::vector<PinnedBuffer> pinned_;
  std::vector<Source> sources_;
};

inline Bytes samples_of(const Image& image) {
  return {static_cast<const u8*>(image.data()), image.view().packed_bytes()};
}

}  // namespace pixrush::bench
