// Opens the paths of one call, and tells which files are to be read in parts.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "codec/codec.hpp"
#include "core/file.hpp"

namespace pixrush::pipeline {

// Returns the format of a file that starts with these bytes, if that format is read in parts.
const codec::Codec* codec_that_reads_parts(Bytes start);

struct OpenFile {
  Descriptor own{-1};
  std::shared_ptr<const Descriptor> shared{};
  std::optional<u64> size{};
  const codec::Codec* codec = nullptr;  // This is null if the file is to be read whole.

  [[nodiscard]] const Descriptor& descriptor() const { return shared ? *shared : own; }
};

// A slide's path may come a thousand times in a call, so a few files that are read in parts stay
// open from their second use on. This class is thread-safe.
class OpenFiles {
 public:
  OpenFile open(const std::string& path, CancelToken& cancel);

 private:
  struct Known {
    u64 size = 0;
    const codec::Codec* codec = nullptr;
    bool is_kept = false;
    std::shared_ptr<const Descriptor> descriptor{};  // This is null until a thread has opened it.
  };

  std::atomic<bool> knows_any_ = false;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
  size_t kept_ = 0;
};

}  // namespace pixrush::pipeline
