// The inputs of a case. They are laid out in memory as a sequence of different files would be.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "pixrush/pixrush.hpp"

namespace pixrush::bench {

// The sample type is explicit, so that a file of more than 8 bits is timed however dark it is.
constexpr std::optional<DType> dtype_for(Mode mode) {
  return mode == Mode::native ? std::nullopt : std::optional(DType::uint8);
}

using Files = std::vector<std::vector<u8>>;

// A set of files, and the pixels that the CPU engine decodes from them without applying
// orientation.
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

class DecodeWorkload {
 public:
  // Fills the batches by repeating the set's files. Each copy has its own buffer, which is pinned
  // if `pinned_allocator` is not null.
  DecodeWorkload(const FileSet& set, size_t batch_size, size_t batches, Context* pinned_allocator);

  [[nodiscard]] Mode mode() const { return set_->mode(); }
  // Returns the number of images after which they repeat.
  [[nodiscard]] size_t num_distinct() const { return set_->files().size(); }
  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  [[nodiscard]] size_t num_batches() const { return sources_.size() / batch_size_; }
  // In these two functions, the batch index wraps around.
  [[nodiscard]] std::span<const Source> batch(size_t batch_index) const {
    return std::span(sources_).subspan(batch_index % num_batches() * batch_size_, batch_size_);
  }
  [[nodiscard]] const Image& reference(size_t batch_index, size_t index) const {
    return set_->reference(batch_index % num_batches() * batch_size_ + index);
  }
  // Returns the size of the largest image at `index` in any batch.
  [[nodiscard]] size_t max_image_bytes(size_t index) const;

 private:
  const FileSet* set_;
  size_t batch_size_;
  Files pageable_;
  std::vector<PinnedBuffer> pinned_;
  std::vector<Source> sources_;
};

// A set's images on the GPU, each copy in its own memory. For JPEG it also holds the files that the
// CPU engine encodes from them.
class EncodeWorkload {
 public:
  static constexpr int kQuality = 90;

  EncodeWorkload(const FileSet& set, size_t batch_size, size_t batches, Format format,
                 bool optimize);

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] const EncodeOptions& options() const { return options_; }
  [[nodiscard]] size_t batch_size() const { return batch_size_; }
  // Returns the number of images after which they repeat.
  [[nodiscard]] size_t num_distinct() const {
    return std::min(set_->files().size(), batch_size_ * batches_.size());
  }
  // In these three functions, the index wraps around.
  [[nodiscard]] const ImageList& batch(size_t batch_index) const {
    return lists_[batch_index % lists_.size()];
  }
  [[nodiscard]] const Image& image(size_t index) const {
    return batches_[index / batch_size_ % batches_.size()][index % batch_size_];
  }
  [[nodiscard]] const EncodedFile& reference(size_t index) const {
    return references_[index % num_distinct()];
  }
  // Throws unless each JPEG equals the CPU engine's, or each PNG decodes to the original pixels.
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
