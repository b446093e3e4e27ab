// What a decode reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "pixrush/export.h"

namespace pixrush {

class Image;
namespace detail {
struct SourceOrigin;
}

/// One image file, on disk or in host memory. The format is detected from the content, and never
/// from the name.
class Source {
 public:
  static Source file(const std::filesystem::path& path) { return {true, {}, path.string()}; }
  /// The bytes are not copied, and must not change until the call's result has been returned.
  /// Overwriting them sooner may give that image an error or wrong pixels, and harms nothing else.
  /// `name` is for messages, which otherwise give the source's index.
  static Source memory(std::span<const std::uint8_t> bytes, std::string name = {}) {
    return {false, bytes, std::move(name)};
  }
  /// Decoded pixels of `uint8` or `uint16`, on the host or the context's GPU, which only a load or
  /// a loader takes. They must be complete, and must not change until their rows are returned.
  /// `ImageList` makes an image of your own memory.
  PIXRUSH_API static Source pixels(const Image& image, std::string name = {});
  /// For the library's own use. The bytes are known not to be pinned, so the driver is not asked.
  static Source pageable_memory(std::span<const std::uint8_t> bytes) {
    Source source = memory(bytes);
    source.is_known_pageable_ = true;
    return source;
  }

  [[nodiscard]] bool is_known_pageable() const { return is_known_pageable_; }
  [[nodiscard]] bool is_file() const { return is_file_; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return bytes_; }
  /// Returns a file's path, or the name given to the bytes.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  friend struct detail::SourceOrigin;

  Source(bool is_file, std::span<const std::uint8_t> bytes, std::string name)
      : is_file_(is_file), bytes_(bytes), name_(std::move(name)) {}

  bool is_file_;
  bool is_known_pageable_ = false;
  std::span<const std::uint8_t> bytes_;
  std::string name_;
  std::shared_ptr<const detail::SourceOrigin> origin_;
};

/// Page-locked host memory. Sources that lie in it, or in any memory that CUDA has pinned, go to
/// the GPU without a copy on the host.
class PinnedBuffer {
 public:
  [[nodiscard]] std::span<std::uint8_t> bytes() const { return {data_.get(), size_}; }

 private:
  friend class Context;
  PinnedBuffer(std::shared_ptr<std::uint8_t> data, std::size_t size)
      : data_(std::move(data)), size_(size) {}

  std::shared_ptr<std::uint8_t> data_;
  std::size_t size_;
};

}  // namespace pixrush
