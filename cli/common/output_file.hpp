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

// The prefix of a file's name while the file is being written.
constexpr std::string_view kTempPrefix = ".pixrush-";

// Whether anything has this name, even a dangling link.
bool name_exists(const std::filesystem::path& path);

// Whether writing the output replaces the input, whose stat() result is `status`. Writing to
// another hard link of the input does not.
bool replaces_input(const std::string& input, const struct stat& status, const std::string& output);

// Throws `invalid_argument` if both paths name the same file.
void protect_input(const std::filesystem::path& input, const std::filesystem::path& output);

// The path of an output, and the rules for writing it.
struct Destination {
  std::filesystem::path path;
  ReadAccess read_access{};
  // The input's status from before it was read, if the conversion is in place.
  std::optional<struct stat> original{};
  bool allows_loss = false;
};

// Throws `invalid_argument` if the output is standard output and that is a terminal.
void reject_terminal(const std::string& output);

// A file that is being written under a hidden name. The destructor removes it unless it has been
// committed.
class TempFile {
 public:
  // Creates the parent folders. A file that `replaces` another takes the old file's permissions, as
  // far as the destination's read access allows.
  TempFile(Destination destination, bool replaces,
           Descriptor::Use use = Descriptor::Use::long_lived);
  TempFile(const TempFile&) = delete;
  TempFile& operator=(const TempFile&) = delete;
  ~TempFile();

  void append(Bytes bytes);

 private:
  friend class OutputWriter;

  // Closes the file. In a conversion in place, first copies the original's attributes and syncs.
  void finish();

  Destination destination_;
  std::filesystem::path temp_path_;  // Empty once the file is committed.
  Descriptor file_;
};

// Writes the output files of a command. All methods are thread-safe.
class OutputWriter {
 public:
  explicit OutputWriter(bool overwrite) : overwrite_(overwrite) {}

  // Throws `io` if the path exists, unless it is a file that may be overwritten.
  void check(const std::filesystem::path& path) const;
  // Writes the parts as one file, atomically, and creates the parent folders. Standard output gets
  // the parts directly.
  void write(const Destination& destination, std::span<const Bytes> parts);
  void write(const Destination& destination, Bytes bytes) { write(destination, {&bytes, 1}); }
  // Renames a temporary file to its destination.
  void commit(TempFile& temp);

 private:
  // Links, or a case-insensitive file system, can make two paths name one file. Such paths hash to
  // the same shard, so that the second write detects the first.
  struct Shard {
    std::mutex mutex;
    std::set<std::pair<dev_t, ino_t>> written;  // Filled only when overwriting.
  };

  bool overwrite_;
  std::array<Shard, 64> shards_;
};

}  // namespace pixrush::cli
