#include "runtime/profile_cache.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "core/fail.hpp"
#include "core/file.hpp"
#include "formats/registry.hpp"
#include "ops/registry.hpp"

namespace pixrush {
namespace {

u32 checksum(std::string_view text) {
  return crc32_z(0, reinterpret_cast<const u8*>(text.data()), text.size());
}

// Identifies a machine by its hardware, since machines may share a home folder, and containers
// change their names.
std::string machine_with(const std::string& gpu) {
  std::ifstream processors("/proc/cpuinfo");
  std::string line;
  while (std::getline(processors, line) && !line.starts_with("model name") &&
         !line.starts_with("CPU part")) {
  }
  return concat(std::thread::hardware_concurrency(), " x", line.substr(line.find(':') + 1), "; ",
                gpu);
}

// The header makes a file stale when the release, the cost model or the machine changes.
std::string with_header(const std::string& gpu, std::string_view figures) {
  const std::string head =
      concat("# pixrush ", PIXRUSH_VERSION, ", model ", checksum(plan::to_text(built_in_profile())),
             "\n# ", machine_with(gpu), "\n");
  return concat(head, "# checksum ", checksum(figures), "\n\n", figures);
}

std::string read_text(const std::string& path) {
  const std::vector<u8> bytes = read_file(path, {.file_bytes = kMiB});
  return {bytes.begin(), bytes.end()};
}

}  // namespace

plan::Profile built_in_profile() {
  std::vector<const TaskSpec*> tasks{&kTransferTask};
  for (const codec::Codec* codec : formats::codecs()) {
    std::ranges::transform(codec->kinds, std::back_inserter(tasks), &codec::Kind::decode_task);
    std::ranges::copy(codec->other_decode_tasks, std::back_inserter(tasks));
    if (codec->encoding != nullptr) {
      std::ranges::copy(codec->encoding->tasks, std::back_inserter(tasks));
    }
  }
  for (const ops::OperatorDescriptor* descriptor : ops::operators()) {
    if (std::ranges::count(tasks, descriptor->task) == 0) {
      tasks.push_back(descriptor->task);
    }
  }
  return plan::Profile(tasks);
}

std::filesystem::path profile_path(const std::string& gpu) {
  const char* cache = secure_getenv("XDG_CACHE_HOME");
  const char* home = secure_getenv("HOME");
  const bool has_cache = cache != nullptr && cache[0] == '/';
  if (!has_cache && home == nullptr) {
    fail(ErrorKind::io, "there is no place for a calibration; set XDG_CACHE_HOME or HOME");
  }
  return (has_cache ? cache : std::filesystem::path(home) / ".cache") / "pixrush" /
         concat("calibration-", checksum(machine_with(gpu)), ".txt");
}

plan::Profile cached_profile(const std::string& gpu) {
  plan::Profile profile = built_in_profile();
  std::ignore = failure_of([&] {
    const std::string text = read_text(profile_path(gpu));
    if (const size_t gap = text.find("\n\n");
        gap != std::string::npos && text == with_header(gpu, text.substr(gap + 2))) {
      profile = plan::with_changes(profile, text);
      profile.is_calibrated = true;
    }
  });
  return profile;
}

plan::Profile load_profile(const std::string& gpu) {
  const char* path = secure_getenv("PIXRUSH_PROFILE");
  try {
    return path == nullptr || path[0] == 0
               ? cached_profile(gpu)
               : plan::with_changes(built_in_profile(), read_text(path));
  } catch (const Error& error) {
    fail(ErrorKind::invalid_argument, "PIXRUSH_PROFILE: ", path, ": ", error.cause());
  }
}

void store_profile(const plan::Profile& profile, const std::string& gpu) {
  const std::filesystem::path path = profile_path(gpu);
  const std::string temporary = concat(path.string(), ".", gettid());
  std::error_code ignored;  // If this fails, the write below reports the cause.
  std::filesystem::create_directories(path.parent_path(), ignored);
  if (!(std::ofstream(temporary) << with_header(gpu, plan::to_text(profile)) << std::flush) ||
      rename(temporary.c_str(), path.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    errno = cause;
    fail_with_errno("write " + path.string());
  }
}

}  // namespace pixrush
