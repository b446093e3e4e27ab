// The files of one case, laid out as a stream of different files would be.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {

// The type is named, so that a deep file is timed however dark it is.
constexpr std::optional<DType> dtype_for(Mode mode) {
  return mode == Mode::native ? std::nullopt : std::optional(DType::uint8);
}

using Files = std::vector<std::vector<u8>>;

// A set of files, and the pixels that the CPU engine makes of them, without orientation.
class FileSet {
 public:
  // Throws the error of any file that does not decode.
  FileSet(Files files, Mode mode);

  [[nodiscard]] Mode mode() const { return mode_; }
  [[nodiscard]] const Files& files() const { return files_; }
  [[nodiscard]] const Image& reference(size_t index) const {
    return references_[index % files_.size()];
  }

 private:
  Files files_;
  Mode mode_;
  Batch references_;
};

class Workload {
 public:
  // Repeats the set's files, each copy in a buffer of its own, which `pinning` pins if it is given.
  Workload(const FileSet& set, size_t batch_size, size_t batches, Context* pinning);

  [[nodiscard]] Mode mode() const { return set_->mode(); }
  // After this many images the pictures repeat.
  [[nodiscard]] size_t distinct() const { return set_->files().size(); }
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

// A workload's pixels on the GPU, each copy in memory of its own, and for JPEG the files that the
// CPU engine makes of them.
class EncodeWorkload {
 public:
  static constexpr int kQuality = 90;

  EncodeWorkload(const FileSet& set, size_t batch_size, size_t batches, Format format,
                 bool optimize);

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const EncodeOptions& options() const { return options_; }
  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  // After this many images the pictures repeat.
  [[nodiscard]] size_t distinct() const {
    return std::min(set_->files().size(), batch_size_ * batches_.size());
  }
  // These wrap around.
  [[nodiscard]] const ImageList& batch(size_t number) const {
    return lists_[number % lists_.size()];
  }
  [[nodiscard]] const Image& image(size_t index) const {
    return batches_[index / batch_size_ % batches_.size()][index % batch_size_];
  }
  [[nodiscard]] const EncodedFile& reference(size_t index) const {
    return references_[index % distinct()];
  }
  // Throws unless a JPEG has the CPU engine's bytes, and libpng reads the very pixels from a PNG.
  void check_first_batch(const EncodedBatch& files) const;

 private:
  const FileSet* set_;
  Format format_;
  EncodeOptions options_;
  size_t batch_size_;
  std::vector<Batch> batches_;
  std::vector<ImageList> lists_;
  EncodedBatch references_;
};

inline Bytes samples_of(const Image& image) {
  return {static_cast<const u8*>(image.data()), image.view().packed_bytes()};
}

}  // namespace pixrush::bench
