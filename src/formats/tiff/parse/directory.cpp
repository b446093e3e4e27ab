#include "formats/tiff/parse/directory.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/snapshot.hpp"

namespace pixrush::tiff {

void MemoryReader::read(u64 offset, std::span<u8> into) const {
  snapshot(file_.subspan(offset), into);
}

std::vector<Bytes> MemoryReader::gather(std::span<const codec::ByteRange> ranges) {
  std::vector<Bytes> parts(ranges.size());
  std::ranges::transform(ranges, parts.begin(), [this](const codec::ByteRange& range) {
    return file_.subspan(range.offset, range.bytes);
  });
  return parts;
}

size_t value_bytes_of(Type type) {
  constexpr std::array<u8, 19> kSizes = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  const auto index = static_cast<size_t>(type);
  return index < kSizes.size() ? kSizes.at(index) : 0;
}

void swap_bytes(size_t unit, std::span<u8> values) {
  for (size_t at = 0; unit > 1 && at + unit <= values.size(); at += unit) {
    std::ranges::reverse(values.subspan(at, unit));
  }
}

const Entry* Directory::find(Tag tag) const {
  const auto found = std::ranges::find(entries, tag, &Entry::tag);
  return found == entries.end() || found->count == 0 ? nullptr : &*found;
}

Parser::Header Parser::read_header(const codec::FileReader& file) {
  constexpr u64 kBigTiffVersion = 43;
  Parser parser(file, {});
  parser.header_.is_big_endian = parser.integer_at(0, 1) == 'M';
  parser.header_.is_big_tiff = parser.integer_at(2, 2) == kBigTiffVersion;
  parser.header_.first_directory = parser.integer_at(parser.offset_bytes(), parser.offset_bytes());
  if (parser.header_.first_directory == 0) {
    fail(ErrorKind::malformed, "the file has no directory");
  }
  return parser.header_;
}

void Parser::read(u64 offset, std::span<u8> into) const {
  if (offset > file_bytes() || into.size() > file_bytes() - offset) {
    fail(ErrorKind::truncated, "a directory needs byte ", offset, ", and the file has ",
         file_bytes());
  }
  file_->read(offset, into);
}

u64 Parser::integer_in(Bytes bytes) const {
  u64 value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | bytes[header_.is_big_endian ? i : bytes.size() - 1 - i];
  }
  return value;
}

u64 Parser::integer_at(u64 offset, size_t bytes) const {
  std::array<u8, sizeof(u64)> copy{};
  read(offset, {copy.data(), bytes});
  return integer_in({copy.data(), bytes});
}

u64 Parser::entry_count_at(u64 offset) const {
  constexpr u64 kMaxEntries = 4096;  // This is libtiff's limit.
  const u64 count = integer_at(offset, count_bytes());
  if (count == 0 || count > kMaxEntries) {
    fail(ErrorKind::malformed, "the directory at byte ", offset, " has ", count, " entries");
  }
  return count;
}

Directory Parser::directory_at(u64 offset) const {
  Directory directory{offset, std::vector<Entry>(entry_count_at(offset))};
  std::vector<u8> copy(directory.entries.size() * entry_bytes());
  read(offset + count_bytes(), copy);
  Bytes left = copy;
  for (Entry& entry : directory.entries) {
    entry.tag = static_cast<Tag>(integer_in(left.first(2)));
    entry.type = static_cast<Type>(integer_in(left.subspan(2, 2)));
    entry.count = value_bytes_of(entry.type) == 0 ? 0 : integer_in(left.subspan(4, offset_bytes()));
    std::ranges::copy(left.subspan(4 + offset_bytes(), offset_bytes()), entry.value.begin());
    left = left.subspan(entry_bytes());
  }
  return directory;
}

u64 Parser::directory_after(u64 offset) const {
  const u64 link = offset + count_bytes() + entry_count_at(offset) * entry_bytes();
  // Some writers end the file with the last entry.
  return link == file_bytes() ? 0 : integer_at(link, offset_bytes());
}

bool Parser::is_inline(const Entry& entry) const {
  return entry.count <= offset_bytes() / std::max<size_t>(value_bytes_of(entry.type), 1);
}

void Parser::check_within_file(const Entry& entry) const {
  const u64 offset = integer_in(std::span(entry.value).first(offset_bytes()));
  if (!is_inline(entry) && (offset > file_bytes() ||
                            entry.count > (file_bytes() - offset) / value_bytes_of(entry.type))) {
    fail(ErrorKind::truncated, "the ", entry.count, " values of tag ", static_cast<int>(entry.tag),
         " end after the file does");
  }
}

std::vector<u8> Parser::stored_values(const Entry& entry, u64 first, u64 count) const {
  check_within_file(entry);
  if (first + count > entry.count) {
    fail(ErrorKind::malformed, "tag ", static_cast<int>(entry.tag), " has ", entry.count,
         " values, and needs ", first + count);
  }
  std::vector<u8> bytes(count * value_bytes_of(entry.type));
  const u64 skipped = first * value_bytes_of(entry.type);
  if (is_inline(entry)) {
    std::ranges::copy(std::span(entry.value).subspan(skipped, bytes.size()), bytes.begin());
  } else {
    read(integer_in(std::span(entry.value).first(offset_bytes())) + skipped, bytes);
  }
  return bytes;
}

std::vector<u64> Parser::numbers(const Entry& entry, u64 first, u64 count) const {
  const std::vector<u8> bytes = stored_values(entry, first, count);
  const size_t size = value_bytes_of(entry.type);
  std::vector<u64> integers(count);
  for (size_t i = 0; i < count; ++i) {
    integers[i] = integer_in(std::span(bytes).subspan(i * size, size));
  }
  return integers;
}

u64 Parser::number(const Directory& directory, Tag tag, u64 if_absent) const {
  const Entry* entry = directory.find(tag);
  return entry != nullptr ? numbers(*entry, 0, 1).front() : if_absent;
}

std::vector<u8> Parser::values(const Entry& entry, u64 max_bytes) const {
  const u64 max_count = max_bytes / std::max<size_t>(value_bytes_of(entry.type), 1);
  std::vector<u8> bytes = stored_values(entry, 0, std::min(entry.count, max_count));
  if (header_.is_big_endian) {
    const bool is_pair = entry.type == Type::rational || entry.type == Type::signed_rational;
    swap_bytes(is_pair ? sizeof(u32) : value_bytes_of(entry.type), bytes);
  }
  return bytes;
}

}  // namespace pixrush::tiff
