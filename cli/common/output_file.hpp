#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "cli/common/permissions.hpp"
#include "core/file.hpp"

namespace pixrush::cli {

// Whether anything has this name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

// Whether writing the output replaces the input, which has that status. Another hard link to it
// does not.
bool replaces_input(const std::string& input, const struct stat& status, const std::string& output);

// Throws `invalid_argument` if the two are one file.
void protect_input(const std::filesystem::path& input, const std::filesystem::path& output);

// Where an output goes.
struct Destination {
  std::filesystem::path path;
  Readers readers{};
  // In a conversion in place, this is the input's status from before it was read.
  std::optional<struct stat> original{};
  bool allows_loss = false;
};

// Throws `invalid_argument` if the output is standard output, and that is a terminal.
void refuse_terminal(const std::string& output);

// A file that is being written under a hidden name. It is removed unless it is published.
class TempFile {
 public:
  // Makes the folders above it. If it `replaces` a file, it takes that one's permissions, as far
  // as the destination's readers allow.
  TempFile(Destination destination, bool replaces, Descriptor::Use use = Descriptor::Use::lasting);
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  ~TempFile();

  void append(Bytes bytes);

 private:
  friend class OutputWriter;

  // Closes the file, after making it ready to replace its original, if it has one.
  void finish();

  Destination destination_;
  std::filesystem::path hidden_;  // Empty once it is published.
  Descriptor file_;
};

// Writes the files of one command, from any threads.
class OutputWriter {
 public:
  explicit OutputWriter(bool overwrite) : overwrite_(overwrite) {}

  // Throws `io` if the path is taken, unless by a file that may be overwritten.
  void check(const std::filesystem::path& path) const;
  // The file appears with all its parts, or not at all. Makes the folders above it. Standard
  // output gets the parts as they are.
  void write(const Destination& destination, std::span<const Bytes> parts);
  void write(const Destination& destination, Bytes bytes) { write(destination, {&bytes, 1}); }
  // For a file that came bit by bit.
  void publish(TempFile& draft);

 private:
  // Links, or a file system that ignores case, can lead two paths to one file. Such paths share one
  // of these, so that the second finds what the first wrote.
  struct Ledger {
    std::mutex mutex;
    std::set<std::pair<dev_t, ino_t>> written;  // Only where files may be overwritten.
  };

  bool overwrite_;
  std::array<Ledger, 64> ledgers_;
};

}  // namespace pixrush::cli
