// TIFF's image file directories, of which EXIF and the index of an MPO consist (TIFF 6.0, section
// 2). Nothing in them is trusted, so whatever lies outside the bytes counts as absent.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "core/bytes.hpp"
#include "core/snapshot.hpp"

namespace pixrush {

// A directory is a count, that many entries, and the offset of the next directory. Offset 0 means
// that there is no directory.
class Tiff {
 public:
  static constexpr size_t kHeaderBytes = 8;
  static constexpr size_t kEntryBytes = 12;

  struct Range {
    size_t at = 0;
    size_t bytes = 0;

    [[nodiscard]] size_t end() const { return at + bytes; }
  };

  explicit Tiff(Bytes bytes) : bytes_(bytes), little_endian_(as_text(bytes).starts_with("II")) {}

  [[nodiscard]] size_t first_directory() const {
    return little_endian_ || as_text(bytes_).starts_with("MM") ? read(Range{4, 4}).value_or(0) : 0;
  }

  [[nodiscard]] size_t second_directory() const {
    return first_directory() == 0 ? 0 : read(link_after(first_directory())).value_or(0);
  }

  [[nodiscard]] Range link_after(size_t directory) const {
    const size_t entries = directory == 0 ? 0 : read(Range{directory, 2}).value_or(0);
    return {directory + 2 + entries * kEntryBytes, 4};
  }

  // Returns the offset of each entry that lies within the bytes.
  [[nodiscard]] auto entries_of(size_t directory) const {
    const size_t first = directory + 2;
    const size_t end = std::max(first, std::min(link_after(directory).at, bytes_.size()));
    return std::views::iota(size_t{0}, (end - first) / kEntryBytes) |
           std::views::transform([first](size_t i) { return first + i * kEntryBytes; });
  }

  [[nodiscard]] std::optional<size_t> find_entry(size_t directory, u32 tag) const {
    for (const size_t entry : entries_of(directory)) {
      if (tag_of(entry) == tag) {
        return entry;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] u32 tag_of(size_t entry) const { return read(Range{entry, 2}).value_or(0); }

  // Returns the size of one of the entry's values, or 0 for an unknown type.
  [[nodiscard]] size_t value_bytes_of(size_t entry) const {
    constexpr std::array<u8, 14> kByType = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    constexpr u32 kTypeUtf8 = 129;  // This type is new in EXIF 3.0.
    const u32 type = read(Range{entry + 2, 2}).value_or(0);
    return type < kByType.size() ? kByType.at(type) : static_cast<size_t>(type == kTypeUtf8);
  }

  // Returns the range of the entry's values, clipped to the bytes. Values of up to 4 bytes are
  // stored in the entry itself.
  [[nodiscard]] Range values_of(size_t entry) const {
    const size_t bytes = value_bytes_of(entry) * read(Range{entry + 4, 4}).value_or(0);
    return clip({bytes <= 4 ? entry + 8 : read(Range{entry + 8, 4}).value_or(0), bytes});
  }

  [[nodiscard]] Range values_of(size_t directory, u32 tag) const {
    const std::optional<size_t> entry = find_entry(directory, tag);
    return entry ? values_of(*entry) : Range();
  }

  // Returns the range of the value of a tag that holds one integer or the offset of a directory.
  [[nodiscard]] std::optional<Range> find_number(size_t directory, u32 tag) const {
    const std::optional<size_t> entry = find_entry(directory, tag);
    const size_t bytes = entry ? value_bytes_of(*entry) : 0;
    return entry && (bytes == 2 || bytes == 4) ? std::optional(Range{*entry + 8, bytes})
                                               : std::nullopt;
  }

  // Returns 0 if the tag is absent.
  [[nodiscard]] u32 number(size_t directory, u32 tag) const {
    return read(find_number(directory, tag)).value_or(0);
  }

  [[nodiscard]] Range clip(Range range) const {
    const size_t at = std::min(range.at, bytes_.size());
    return {at, std::min(range.bytes, bytes_.size() - at)};
  }

  // Reads an unsigned integer of up to 4 bytes.
  [[nodiscard]] std::optional<u32> read(std::optional<Range> field) const {
    if (!field || field->end() > bytes_.size()) {
      return std::nullopt;
    }
    const std::array copy = snapshot<sizeof(u32)>(bytes_.subspan(field->at));
    u32 value = 0;
    for (size_t byte = 0; byte < field->bytes; ++byte) {
      value |= u32{copy.at(offset_of({0, field->bytes}, byte))} << 8 * byte;
    }
    return value;
  }

  // `bytes` must be the ones that this object reads.
  void write(std::span<u8> bytes, std::optional<Range> field, u32 value) const {
    for (size_t byte = 0; field && field->end() <= bytes.size() && byte < field->bytes; ++byte) {
      bytes[offset_of(*field, byte)] = static_cast<u8>(value >> 8 * byte);
    }
  }

 private:
  // Returns the offset of a field's byte, where byte 0 is the least significant.
  [[nodiscard]] size_t offset_of(Range field, size_t byte) const {
    return field.at + (little_endian_ ? byte : field.bytes - 1 - byte);
  }

  Bytes bytes_;
  bool little_endian_;
};

}  // namespace pixrush
