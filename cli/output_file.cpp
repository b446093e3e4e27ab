#include "cli/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

void write_all(const Descriptor& file, Bytes content, const fs::path& name) {
  while (!content.empty()) {
    const ssize_t written = write(file.get(), content.data(), content.size());
    if (written < 0 && errno != EINTR) {
      fail_with_errno("cannot write " + name.string());
    }
    content = content.subspan(std::max<ssize_t>(written, 0));
  }
  // A network file system may report a full disk only when a descriptor is closed.
  if (close(dup(file.get())) != 0) {
    fail_with_errno("cannot write " + name.string());
  }
}

}  // namespace

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

void check_writable(const fs::path& path, bool overwrite) {
  if (!is_taken(path)) {
    return;
  }
  std::error_code ignored;
  if (!fs::is_regular_file(fs::symlink_status(path, ignored))) {
    fail(ErrorKind::io, path.string(), " exists, and is not a plain file");
  }
  if (!overwrite) {
    fail(ErrorKind::io, path.string(), " exists; --force overwrites it");
  }
}

void write_whole(const fs::path& path, Bytes content, bool overwrite) {
  std::error_code error;
  if (path.has_parent_path() && !fs::create_directories(path.parent_path(), error) && error) {
    fail(ErrorKind::io, "cannot make the folder ", path.parent_path().string(), ": ",
         error.message());
  }
  const fs::path draft =
      path.parent_path() / concat(".pixrush-", getpid(), "-", std::random_device()());
  constexpr mode_t kEveryoneMayReadAndWrite = 0666;  // Less the umask.
  const Descriptor file(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kEveryoneMayReadAndWrite));
  if (file.get() < 0) {
    fail_with_errno("cannot write " + path.string());
  }
  try {
    if (const fs::file_status old = fs::status(path, error); fs::is_regular_file(old)) {
      fs::permissions(draft, old.permissions() & fs::perms::all,
                      error);  // Not every file system has them.
    }
    write_all(file, content, path);
    check_writable(path, overwrite);
    if (rename(draft.c_str(), path.c_str()) != 0) {
      fail_with_errno("cannot write " + path.string());
    }
  } catch (...) {
    fs::remove(draft, error);
    throw;
  }
}

}  // namespace pixrush::cli
