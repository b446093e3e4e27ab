#include "cli/common/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <random>

#include "cli/common/input_file.hpp"
#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

namespace fs = std::filesystem;

fs::path temp_path_for(const fs::path& path) {
  thread_local std::mt19937_64 random(std::random_device{}());
  return path.parent_path() / concat(kTempPrefix, getpid(), "-", random());
}

// Creates a file, and its parent folders if they are missing.
Descriptor create(const fs::path& path, Descriptor::Use use, mode_t mode) {
  const auto open_new = [&] {
    // No cancellation is needed: when the command stops, the other threads close their files, which
    // ends a wait for a descriptor.
    CancelToken never_cancelled;
    return Descriptor::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL, use, never_cancelled, mode);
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

// A temporary file is never more readable than the output will be, since a process that has opened
// it keeps its access.
Descriptor create_temp_file(const fs::path& temp, const Destination& destination, bool replaces,
                            Descriptor::Use use) {
  if (destination.original) {
    return create(temp, use, S_IRUSR | S_IWUSR);
  }
  struct stat old{};
  const bool has_old =
      replaces && stat(destination.path.c_str(), &old) == 0 && S_ISREG(old.st_mode);
  const auto create_for = [&](std::optional<gid_t> group) {
    const mode_t mode = (has_old ? old.st_mode : Descriptor::kDefaultFileMode) &
                        destination.read_access.allowed_mode(group);
    Descriptor file = create(temp, use, mode);
    if (has_old && file.get() >= 0) {
      fchmod(file.get(), mode);  // This undoes the umask. Not every file system has permissions.
    }
    return file;
  };
  Descriptor file = create_for(std::nullopt);
  // The group that the folder assigns is known only once the file exists.
  struct stat made{};
  if (file.get() < 0 || !destination.read_access.depends_on_group() ||
      fstat(file.get(), &made) != 0 ||
      destination.read_access.allowed_mode(made.st_gid) == destination.read_access.allowed_mode()) {
    return file;
  }
  file.close();
  unlink(temp.c_str());
  return create_for(made.st_gid);
}

struct stat lstat_or_throw(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) {
    fail_with_errno("cannot look at " + path.string());
  }
  return status;
}

std::pair<dev_t, ino_t> identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

bool is_unchanged(const struct stat& before, const struct stat& now) {
  return identity_of(before) == identity_of(now) && before.st_size == now.st_size &&
         before.st_mtim.tv_sec == now.st_mtim.tv_sec &&
         before.st_mtim.tv_nsec == now.st_mtim.tv_nsec;
}

void write_all(int file, Bytes bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) {
      fail_with_errno("cannot write " + name.string());
    }
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
}

}  // namespace

bool name_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool replaces_input(const std::string& input, const struct stat& status,
                    const std::string& output) {
  struct stat existing{};
  std::error_code ignored;
  return output != kStandardStream && lstat(output.c_str(), &existing) == 0 &&
         identity_of(existing) == identity_of(status) &&
         (status.st_nlink == 1 || input == kStandardStream ||
          fs::canonical(input, ignored) == fs::canonical(output, ignored));
}

void protect_input(const fs::path& input, const fs::path& output) {
  const std::optional<struct stat> read = status_of(input);
  const std::optional<struct stat> written =
      output == kStandardStream ? std::nullopt : status_of(output);
  if (read && written && identity_of(*read) == identity_of(*written)) {
    fail(ErrorKind::invalid_argument, "the output ", output.string(), " is an input too");
  }
}

void reject_terminal(const std::string& output) {
  if (output == kStandardStream && isatty(STDOUT_FILENO) != 0) {
    fail(ErrorKind::invalid_argument, "standard output is a terminal, which cannot take a picture");
  }
}

TempFile::TempFile(Destination destination, bool replaces, Descriptor::Use use)
    : destination_(std::move(destination)),
      temp_path_(temp_path_for(destination_.path)),
      file_(create_temp_file(temp_path_, destination_, replaces, use)) {
  if (file_.get() < 0) {
    fail_with_errno("cannot write " + destination_.path.string());
  }
}

TempFile::~TempFile() {
  if (!temp_path_.empty()) {
    unlink(temp_path_.c_str());
  }
}

void TempFile::append(Bytes bytes) { write_all(file_.get(), bytes, destination_.path); }

void TempFile::finish() {
  const fs::path& path = destination_.path;
  if (const std::optional<struct stat>& original = destination_.original) {
    const std::string lost = copy_attributes(path, *original, file_.get());
    if (!lost.empty() && !destination_.allows_loss) {
      fail(ErrorKind::io, "the file is left as it is, since its replacement cannot be given its ",
           lost, "; --allow-loss replaces it all the same");
    }
    // Otherwise a power cut could leave the name on a file whose bytes never reached the disk.
    if (fsync(file_.get()) != 0) {
      fail_with_errno("cannot write " + path.string());
    }
  }
  // A network file system may report a full disk only when a descriptor is closed.
  if (!file_.close()) {
    fail_with_errno("cannot write " + path.string());
  }
}

void OutputWriter::check(const fs::path& path) const {
  if (path == kStandardStream || !name_exists(path)) {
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

// Threads that write to one folder contend for each lookup in it, so this function makes few
// lookups.
void OutputWriter::write(const Destination& destination, std::span<const Bytes> parts) {
  if (destination.path == kStandardStream) {
    for (const Bytes part : parts) {
      write_all(STDOUT_FILENO, part, "to standard output");
    }
    return;
  }
  TempFile temp(destination, overwrite_, Descriptor::Use::short_lived);
  for (const Bytes part : parts) {
    temp.append(part);
  }
  commit(temp);
}

void OutputWriter::commit(TempFile& temp) {
  const fs::path& path = temp.destination_.path;
  temp.finish();
  size_t hash = 0;
  for (const unsigned char character : path.filename().string()) {
    hash = character < 0x80 ? 31 * hash + std::tolower(character) : hash;
  }
  Shard& shard = shards_.at(hash % shards_.size());
  const std::lock_guard lock(shard.mutex);
  check(path);
  if (overwrite_ && name_exists(path) &&
      shard.written.contains(identity_of(lstat_or_throw(path)))) {
    fail(ErrorKind::invalid_argument, path.string(), " is the output of another input");
  }
  if (const std::optional<struct stat>& original = temp.destination_.original;
      original && !is_unchanged(*original, lstat_or_throw(path))) {
    fail(ErrorKind::io, "the file changed while it was being converted, and is left as it is");
  }
  if (rename(temp.temp_path_.c_str(), path.c_str()) != 0) {
    fail_with_errno("cannot write " + path.string());
  }
  temp.temp_path_.clear();
  if (overwrite_) {
    shard.written.insert(identity_of(lstat_or_throw(path)));
  }
}

}  // namespace pixrush::cli
