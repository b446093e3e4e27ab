// The image file directories of TIFF and BigTIFF. Nothing in them is trusted.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "codec/file_reader.hpp"
#include "formats/tiff/parse/tags.hpp"

namespace pixrush::tiff {

class MemoryReader final : public codec::FileReader {
 public:
  explicit MemoryReader(Bytes file) : file_(file) {}

  [[nodiscard]] std::string_view path() const override { return {}; }
  [[nodiscard]] u64 size() const override { return file_.size(); }
  void read(u64 offset, std::span<u8> into) const override;
  std::vector<Bytes> gather(std::span<const codec::ByteRange> ranges) override;

 private:
  Bytes file_;
};

// Returns the size of one value, or 0 for an unknown type.
size_t value_bytes_of(Type type);
// Reverses the byte order of values of `unit` bytes.
void swap_bytes(size_t unit, std::span<u8> values);

struct Entry {
  Tag tag{};
  Type type{};
  u64 count = 0;
  std::array<u8, 8> value{};  // The values if they fit, and otherwise their offset.
};

struct Directory {
  u64 offset = 0;
  std::vector<Entry> entries;

  // Returns null if the tag is absent or has no values.
  [[nodiscard]] const Entry* find(Tag tag) const;
};

// Reads the parts of a file in its byte order. Whatever lies outside the file throws `truncated`.
class Parser {
 public:
  struct Header {
    bool is_big_endian;
    bool is_big_tiff;
    u64 first_directory;
  };

  static Header read_header(const codec::FileReader& file);

  Parser(const codec::FileReader& file, const Header& header) : file_(&file), header_(header) {}
  explicit Parser(const codec::FileReader& file) : Parser(file, read_header(file)) {}

  [[nodiscard]] const Header& header() const { return header_; }
  [[nodiscard]] u64 file_bytes() const { return file_->size(); }

  [[nodiscard]] Directory directory_at(u64 offset) const;
  // Returns the offset of the directory after the one at `offset`, or 0.
  [[nodiscard]] u64 directory_after(u64 offset) const;

  // Returns `count` of an entry's unsigned integers, from index `first` on.
  [[nodiscard]] std::vector<u64> numbers(const Entry& entry, u64 first, u64 count) const;
  // Returns the tag's first integer.
  [[nodiscard]] u64 number(const Directory& directory, Tag tag, u64 if_absent) const;
  // Returns up to `max_bytes` of an entry's values, in the host's byte order.
  [[nodiscard]] std::vector<u8> values(const Entry& entry, u64 max_bytes) const;
  // Throws unless all of an entry's values lie within the file.
  void check_within_file(const Entry& entry) const;

 private:
  [[nodiscard]] size_t offset_bytes() const { return header_.is_big_tiff ? 8 : 4; }
  [[nodiscard]] size_t count_bytes() const { return header_.is_big_tiff ? 8 : 2; }
  [[nodiscard]] size_t entry_bytes() const { return header_.is_big_tiff ? 20 : 12; }
  [[nodiscard]] u64 integer_in(Bytes bytes) const;
  [[nodiscard]] u64 integer_at(u64 offset, size_t bytes) const;
  [[nodiscard]] u64 entry_count_at(u64 offset) const;
  [[nodiscard]] bool is_inline(const Entry& entry) const;
  [[nodiscard]] std::vector<u8> stored_values(const Entry& entry, u64 first, u64 count) const;
  void read(u64 offset, std::span<u8> into) const;

  const codec::FileReader* file_;
  Header header_;
};

}  // namespace pixrush::tiff
