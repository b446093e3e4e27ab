#include "pipeline/loader/tar.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/file.hpp"

namespace pixrush::pipeline {
namespace {

constexpr size_t kBlockBytes = 512;
// A long name or a pax header of more bytes is taken for damage.
constexpr size_t kMaxExtensionBytes = kMiB;
// An archive is padded to whole records, which are usually of 10 KB.
constexpr size_t kMaxPaddingBytes = 4 * kMiB;

// The fields of a header, as in POSIX's description of pax.
struct Field {
  size_t offset;
  size_t bytes;
};
constexpr Field kName{0, 100};
constexpr Field kSize{124, 12};
constexpr Field kChecksum{148, 8};
constexpr size_t kTypeOffset = 156;
constexpr Field kLinkName{157, 100};
constexpr Field kMagic{257, 6};
constexpr Field kPrefix{345, 155};

std::string_view up_to_zero(std::string_view text) { return text.substr(0, text.find('\0')); }

std::string_view text_in(Bytes header, Field field) {
  return up_to_zero(as_text(header.subspan(field.offset, field.bytes)));
}

std::optional<u64> parse_number(std::string_view text, int base) {
  u64 number = 0;
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
  return error == std::errc() ? std::optional(number) : std::nullopt;
}

// GNU's tar writes a size of 8 GiB or more in base 256.
std::optional<u64> size_in(Bytes header) {
  const Bytes field = header.subspan(kSize.offset, kSize.bytes);
  if (field[0] != 0x80) {
    return text_in(header, kSize).empty() ? 0 : parse_number(text_in(header, kSize), 8);
  }
  const Bytes digits = field.last(sizeof(u64));
  return std::accumulate(digits.begin(), digits.end(), u64{0},
                         [](u64 number, u8 digit) { return number << 8 | digit; });
}

// The checksum counts its own field as spaces.
bool has_valid_checksum(Bytes header) {
  const Bytes own = header.subspan(kChecksum.offset, kChecksum.bytes);
  const u64 sum = std::accumulate(header.begin(), header.end(), u64{' ' * kChecksum.bytes}) -
                  std::accumulate(own.begin(), own.end(), u64{0});
  return parse_number(text_in(header, kChecksum), 8) == sum;
}

[[noreturn]] void fail_as_no_archive(std::string_view start) {
  using namespace std::string_view_literals;
  for (const auto& [magic, name] :
       {std::pair("\x1F\x8B"sv, "gzip"), std::pair("BZh"sv, "bzip2"), std::pair("\3757zXZ"sv, "xz"),
        std::pair("\x28\xB5\x2F\xFD"sv, "zstd"), std::pair("PK\3\4"sv, "zip")}) {
    if (start.starts_with(magic)) {
      fail(ErrorKind::unsupported, "the file is compressed with ", name,
           ", and a shard must be a plain tar file");
    }
  }
  fail(ErrorKind::malformed, start.empty() ? "the file is empty" : "the file is not a tar file");
}

// What extension headers say about the member that follows them.
struct Overrides {
  std::optional<std::string> name;
  std::optional<std::string> link_name;
  std::optional<u64> size;

  // A record is "LENGTH KEY=VALUE\n", whose length counts all of it.
  void read_pax(std::string_view records) {
    while (!records.empty()) {
      const size_t length = parse_number(records, 10).value_or(0);
      const size_t space = records.find(' ');
      const size_t equals = records.find('=');
      if (length > records.size() || equals < space || equals >= length - 1 || length == 0) {
        fail(ErrorKind::malformed, "a pax header of the tar file is damaged");
      }
      const std::string_view key = records.substr(space + 1, equals - space - 1);
      const std::string_view value = records.substr(equals + 1, length - equals - 2);
      if (key == "path") {
        name = value;
      } else if (key == "linkpath") {
        link_name = value;
      } else if (key == "size") {
        size = parse_number(value, 10);
      }
      records.remove_prefix(length);
    }
  }
};

class TarReader {
 public:
  TarReader(const std::string& path, CancelToken& cancel)
      : file_(open_to_read(path, Descriptor::Use::short_lived, cancel)) {
    struct stat status{};
    if (fstat(file_.get(), &status) != 0) {
      fail_with_errno("cannot open the file");
    }
    if (!S_ISREG(status.st_mode)) {
      fail(ErrorKind::io, "a shard must be a regular file, and not a folder or a pipe");
    }
    file_bytes_ = status.st_size;
  }

  // Reads one header, and visits its member if it is a file. Returns false at the archive's end.
  bool step(const std::function<void(const TarMember&)>& visit) {
    const Bytes blocks(blocks_.data(), read_at(file_, offset_, blocks_.data(), blocks_.size()));
    const Bytes header = blocks.first(std::min(blocks.size(), kBlockBytes));
    const bool is_whole = header.size() == kBlockBytes;
    if (is_whole && std::ranges::count(header, 0) == kBlockBytes) {
      // Archives that were joined with `cat` go on after their zeros. Anything else there is
      // ignored.
      zero_bytes_ += kBlockBytes;
      offset_ += kBlockBytes;
      if (zero_bytes_ > kMaxPaddingBytes) {
        fail(ErrorKind::truncated, "the tar file has only zeros from byte ", offset_ - zero_bytes_,
             " for megabytes, as if its download had not ended");
      }
      return true;
    }
    if (offset_ == 0 && (!is_whole || !has_valid_checksum(header))) {
      fail_as_no_archive(as_text(header));
    }
    if (zero_bytes_ > 0 && (!is_whole || !has_valid_checksum(header))) {
      return false;
    }
    zero_bytes_ = 0;
    if (!is_whole) {
      fail(ErrorKind::truncated, "the tar file ends at byte ", file_bytes_,
           ", without its end marker");
    }
    const std::optional<u64> size = overrides_.size ? overrides_.size : size_in(header);
    if (!has_valid_checksum(header) || !size) {
      fail(ErrorKind::malformed, "the tar file's header at byte ", offset_, " is damaged");
    }
    offset_ += kBlockBytes;
    if (*size > file_bytes_ - std::min(offset_, file_bytes_)) {
      fail(ErrorKind::truncated, "the tar file ends inside ", name_in(header));
    }
    take(header, blocks.subspan(kBlockBytes), *size, visit);
    offset_ += round_up(*size, kBlockBytes);
    return true;
  }

 private:
  struct Extent {
    u64 offset_bytes;
    u64 bytes;
  };

  [[nodiscard]] std::string name_in(Bytes header) const {
    // GNU's format has a space after this word, and other fields in place of the prefix.
    const std::string_view prefix =
        text_in(header, kMagic) == "ustar" ? text_in(header, kPrefix) : "";
    return overrides_.name.value_or(
        std::string(prefix).append(prefix.empty() ? "" : "/").append(text_in(header, kName)));
  }

  [[nodiscard]] std::string read_extension(u64 size) const {
    if (size > kMaxExtensionBytes) {
      fail(ErrorKind::malformed, "an extended header of the tar file has ", size, " bytes");
    }
    std::string text(size, '\0');
    read_at(file_, offset_, reinterpret_cast<u8*>(text.data()), size);
    return text;
  }

  void take(Bytes header, Bytes start, u64 size,
            const std::function<void(const TarMember&)>& visit) {
    const auto type = static_cast<char>(header[kTypeOffset]);
    if (type == 'x') {
      overrides_.read_pax(size <= start.size() ? as_text(start.first(size)) : read_extension(size));
      return;
    }
    if (type == 'L' || type == 'K') {
      (type == 'L' ? overrides_.name : overrides_.link_name) = up_to_zero(read_extension(size));
      return;
    }
    const std::string name = name_in(header);
    const Overrides overrides = std::exchange(overrides_, {});
    if (type == '0' || type == '\0' || type == '7') {
      extents_[name] = {offset_, size};
      visit({name, offset_, size, start.first(std::min<u64>(size, start.size()))});
    } else if (type == '1') {
      const auto target =
          extents_.find(overrides.link_name.value_or(std::string(text_in(header, kLinkName))));
      if (target == extents_.end()) {
        fail(ErrorKind::malformed, name, " is a link to a file that the tar file lacks");
      }
      const auto [offset, bytes] = target->second;
      const size_t got = read_at(file_, offset, blocks_.data(), std::min<u64>(bytes, kBlockBytes));
      visit({name, offset, bytes, {blocks_.data(), got}});
    } else if (type == '2' || type == 'S') {
      fail(ErrorKind::unsupported, name, type == '2' ? " is a symbolic link" : " is a sparse file",
           "; make the tar file with --dereference, and without --sparse");
    }
  }

  Descriptor file_;
  u64 file_bytes_ = 0;
  u64 offset_ = 0;
  size_t zero_bytes_ = 0;  // The zeros since the last member, which mark an archive's end.
  std::array<u8, 2 * kBlockBytes> blocks_{};  // A header, and the start of its member.
  Overrides overrides_;
  std::unordered_map<std::string, Extent> extents_;
};

}  // namespace

void for_each_tar_member(const std::string& path, CancelToken& cancel,
                         const std::function<void(const TarMember&)>& visit) {
  for (TarReader reader(path, cancel); reader.step(visit);) {
    cancel.check();
  }
}

}  // namespace pixrush::pipeline
