#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <initializer_list>
#include <mutex>
#include <set>
#include <utility>

#include "core/bytes.hpp"

namespace pixrush::cli {

// Whether anything has this name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

// Writes the files of one command, from any threads.
class OutputWriter {
 public:
  explicit OutputWriter(bool overwrite) : overwrite_(overwrite) {}

  // Throws `io` if the path is taken, unless by a file that may be overwritten.
  void check(const std::filesystem::path& path) const;
  // The file appears with all its parts, or not at all. Makes the folders above it.
  void write(const std::filesystem::path& path, std::initializer_list<Bytes> parts);

 private:
  // Links, or a file system that ignores case, can lead two paths to one file. Such paths share one
  // of these, so that the second finds what the first wrote.
  struct Ledger {
    std::mutex mutex;
    std::set<std::pair<dev_t, ino_t>> written;  // Only where files may be overwritten.
  };

  void publish(const std::filesystem::path& draft, const std::filesystem::path& path);

  bool overwrite_;
  std::array<Ledger, 64> ledgers_;
};

}  // namespace pixrush::cli
