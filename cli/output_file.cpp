#include "cli/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <random>

#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

void write_all(const Descriptor& file, std::initializer_list<Bytes> parts, const fs::path& name) {
  for (Bytes left : parts) {
    while (!left.empty()) {
      const ssize_t written = write(file.get(), left.data(), left.size());
      if (written < 0 && errno != EINTR) {
        fail_with_errno("cannot write " + name.string());
      }
      left = left.subspan(std::max<ssize_t>(written, 0));
    }
  }
  // A network file system may report a full disk only when a descriptor is closed.
  if (close(dup(file.get())) != 0) {
    fail_with_errno("cannot write " + name.string());
  }
}

// A new file, and if need be the folders above it.
int create(const fs::path& path) {
  const auto open_new = [&path] {
    constexpr mode_t kEveryoneMayReadAndWrite = 0666;  // Less the umask.
    return open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kEveryoneMayReadAndWrite);
  };
  if (const int file = open_new(); file >= 0 || !path.has_parent_path()) {
    return file;
  }
  if (std::error_code error; !fs::create_directories(path.parent_path(), error) && error) {
    fail(ErrorKind::io, "cannot make the folder ", path.parent_path().string(), ": ",
         error.message());
  }
  return open_new();
}

std::pair<dev_t, ino_t> identity_of(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    fail_with_errno("cannot look at " + path.string());
  }
  return {status.st_dev, status.st_ino};
}

}  // namespace

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void OutputWriter::check(const fs::path& path) const {
  if (!is_taken(path)) {
    return;
  }
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored))) {
    fail(ErrorKind::io, path.string(), " exists, and is not a plain file");
  }
  if (!overwrite_) {
    fail(ErrorKind::io, path.string(), " exists; --force overwrites it");
  }
}

// Threads that write to one folder queue for each look at it, so there are few.
void OutputWriter::write(const fs::path& path, std::initializer_list<Bytes> parts) {
  thread_local std::mt19937_64 random(std::random_device{}());
  const fs::path draft = path.parent_path() / concat(".pixrush-", getpid(), "-", random());
  const Descriptor file(create(draft));
  if (file.get() < 0) {
    fail_with_errno("cannot write " + path.string());
  }
  std::error_code error;
  try {
    if (const auto old = overwrite_ ? fs::status(path, error) : fs::file_status();
        fs::is_regular_file(old)) {
      fs::permissions(draft, old.permissions() & fs::perms::all,
                      error);  // Not every file system has them.
    }
    write_all(file, parts, path);
    publish(draft, path);
  } catch (...) {
    fs::remove(draft, error);
    throw;
  }
}

void OutputWriter::publish(const fs::path& draft, const fs::path& path) {
  size_t hash = 0;
  for (const unsigned char letter : path.filename().string()) {
    hash = letter < 0x80 ? 31 * hash + std::tolower(letter) : hash;
  }
  Ledger& ledger = ledgers_.at(hash % ledgers_.size());
  const std::lock_guard lock(ledger.mutex);
  check(path);
  if (overwrite_ && is_taken(path) && ledger.written.contains(identity_of(path))) {
    fail(ErrorKind::invalid_argument, path.string(), " is the output of another input");
  }
  if (rename(draft.c_str(), path.c_str()) != 0) {
    fail_with_errno("cannot write " + path.string());
  }
  if (overwrite_) {
    ledger.written.insert(identity_of(path));
  }
}

}  // namespace pixrush::cli
