// The interface through which a format reads only those parts of a file that it needs.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::codec {

struct ByteRange {
  u64 offset = 0;
  u64 bytes = 0;
};

// Every range that is asked for must lie within the file.
class FileReader : public Polymorphic {
 public:
  // Returns the file's path, or nothing if it is in memory.
  [[nodiscard]] virtual std::string_view path() const = 0;
  [[nodiscard]] virtual u64 size() const = 0;
  virtual void read(u64 offset, std::span<u8> into) const = 0;
  // Returns the bytes of each range, which live as long as the parsed image. Call this only once.
  virtual std::vector<Bytes> gather(std::span<const ByteRange> ranges) = 0;
};

}  // namespace pixrush::codec
