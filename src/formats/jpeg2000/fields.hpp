// Reads and writes the big-endian fields of a box or a marker segment, one after another.
#pragma once

#include <vector>

#include "core/snapshot.hpp"

namespace pixrush::jpeg2000 {

class Fields {
 public:
  // `name` is that of the box or segment, for messages.
  Fields(Bytes bytes, std::string_view name) : rest_(bytes), name_(name) {}

  // Reads a field of up to four bytes. Throws `malformed` if too few are left.
  u32 next(size_t bytes) {
    if (rest_.size() < bytes) {
      fail(ErrorKind::malformed, "the ", name_, " is too short");
    }
    const u32 value = big_endian_32(snapshot<4>(rest_), 0) >> (32 - 8 * bytes);
    rest_ = rest_.subspan(bytes);
    return value;
  }

  [[nodiscard]] Bytes rest() const { return rest_; }

 private:
  Bytes rest_;
  std::string_view name_;
};

// Builds a file, or the content of a box.
class FieldWriter {
 public:
  FieldWriter& field(u32 value, size_t count) {
    return append(Bytes(big_endian_bytes(value)).last(count));
  }
  FieldWriter& append(Bytes content) {
    bytes.insert(bytes.end(), content.begin(), content.end());
    return *this;
  }
  FieldWriter& text(std::string_view content) { return append(as_bytes(content)); }
  FieldWriter& box(std::string_view type, const FieldWriter& content) {
    return field(8 + content.bytes.size(), 4).text(type).append(content.bytes);
  }

  std::vector<u8> bytes;
};

// The range of a component's samples, or of a palette's column.
struct Depth {
  int bits = 8;
  bool is_signed = false;

  // Throws `unsupported` for samples that OpenJPEG cannot decode in an `int`.
  static Depth from_field(u32 field) {
    constexpr int kMaxBits = 30;  // A signed image takes one more for an unsigned component.
    const Depth depth{static_cast<int>(field & 0x7F) + 1, field >= 0x80};
    if (depth.bits > kMaxBits) {
      fail(ErrorKind::unsupported, "the samples have ", depth.bits, " bits, and pixrush reads ",
           kMaxBits);
    }
    return depth;
  }
  [[nodiscard]] u32 field() const { return (bits - 1) | (is_signed ? 0x80 : 0); }

  [[nodiscard]] i64 smallest() const { return is_signed ? -(i64{1} << (bits - 1)) : 0; }
  [[nodiscard]] i64 range() const { return (i64{1} << bits) - 1; }
  bool operator==(const Depth&) const = default;
};

}  // namespace pixrush::jpeg2000
