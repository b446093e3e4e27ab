#include "cli/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <random>

#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

fs::path hidden_beside(const fs::path& path) {
  thread_local std::mt19937_64 random(std::random_device{}());
  return path.parent_path() / concat(".pixrush-", getpid(), "-", random());
}

// A new file, and if need be the folders above it.
Descriptor create(const fs::path& path, Descriptor::Use use) {
  const auto open_new = [&] {
    // Whatever stops the command also makes the other threads close their files.
    Interruption none;
    return Descriptor::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, use, none);
  };
  if (Descriptor file = open_new(); file.get() >= 0 || !path.has_parent_path()) {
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

void protect_input(const fs::path& input, const fs::path& output) {
  if (std::error_code absent; fs::equivalent(input, output, absent)) {
    fail(ErrorKind::invalid_argument, "the output ", output.string(), " is an input too");
  }
}

Draft::Draft(fs::path path, bool replaces, Descriptor::Use use)
    : path_(std::move(path)), hidden_(hidden_beside(path_)), file_(create(hidden_, use)) {
  if (file_.get() < 0) {
    fail_with_errno("cannot write " + path_.string());
  }
  std::error_code ignored;  // Not every file system has permissions.
  if (const auto old = replaces ? fs::status(path_, ignored) : fs::file_status();
      fs::is_regular_file(old)) {
    fs::permissions(hidden_, old.permissions() & fs::perms::all, ignored);
  }
}

Draft::~Draft() {
  if (!hidden_.empty()) {
    unlink(hidden_.c_str());
  }
}

void Draft::append(Bytes bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      fail_with_errno("cannot write " + path_.string());
    }
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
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
  Draft draft(path, overwrite_, Descriptor::Use::brief);
  for (const Bytes part : parts) {
    draft.append(part);
  }
  publish(draft);
}

void OutputWriter::publish(Draft& draft) {
  const fs::path& path = draft.path_;
  // A network file system may report a full disk only when a descriptor is closed.
  if (!draft.file_.close()) {
    fail_with_errno("cannot write " + path.string());
  }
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
  if (rename(draft.hidden_.c_str(), path.c_str()) != 0) {
    fail_with_errno("cannot write " + path.string());
  }
  draft.hidden_.clear();
  if (overwrite_) {
    ledger.written.insert(identity_of(path));
  }
}

}  // namespace pixrush::cli
