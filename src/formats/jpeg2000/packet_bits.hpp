// The bits and tag trees of packet headers (ITU-T T.800 B.10.1 and B.10.2).
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/bytes.hpp"
#include "core/fail.hpp"

namespace pixrush::jpeg2000 {

// The byte after a 0xFF has only seven bits.
constexpr int bits_after(u32 byte) { return byte == 0xFF ? 7 : 8; }

// Removes bytes from the start of a tile's data, and returns them.
inline Bytes take_bytes(Bytes& data, u64 count) {
  if (count > data.size()) {
    fail(ErrorKind::malformed, "a packet runs past the end of its tile's data");
  }
  const Bytes taken = data.first(count);
  data = data.subspan(count);
  return taken;
}

class BitReader {
 public:
  // The reader removes from `data` what it reads.
  explicit BitReader(Bytes& data) : data_(&data) {}

  u64 read(int count = 1) {
    u64 value = 0;
    for (; count > 0; --count) {
      if (bits_left_ == 0) {
        bits_left_ = bits_after(byte_);
        byte_ = take_bytes(*data_, 1)[0];
      }
      value = value << 1 | (byte_ >> --bits_left_ & 1);
    }
    return value;
  }
  // A header does not end with 0xFF.
  void finish() { take_bytes(*data_, byte_ == 0xFF ? 1 : 0); }

 private:
  Bytes* data_;
  u32 byte_ = 0;
  int bits_left_ = 0;
};

class BitWriter {
 public:
  void write(u64 value, int count = 1) {
    while (count > 0) {
      if (bits_left_ == 0) {
        bits_left_ = bits_after(bytes_.empty() ? 0 : bytes_.back());
        bytes_.push_back(0);
      }
      bytes_.back() |= (value >> --count & 1) << --bits_left_;
    }
  }
  // At least one bit must have been written.
  std::vector<u8> finish() {
    if (bytes_.back() == 0xFF) {
      bytes_.push_back(0);
    }
    return std::move(bytes_);
  }

 private:
  std::vector<u8> bytes_;
  int bits_left_ = 0;
};

// Codes a number for each cell of a rectangle. Each node is a lower bound of the four below it.
class TagTree {
 public:
  TagTree(size_t across, size_t down) {
    for (int level = 0; levels_.empty() || levels_.back().nodes.size() > 1; ++level) {
      const size_t width = divide_up(across, size_t{1} << level);
      levels_.push_back({width, std::vector<Node>(width * divide_up(down, size_t{1} << level))});
    }
  }

  // Returns the cell's number, or at least `limit` if the number is not less than that.
  u32 read(BitReader& bits, size_t x, size_t y, u32 limit) {
    u32 bound = 0;
    for (size_t level = levels_.size(); level-- > 0;) {
      Node& node = node_at(level, x, y);
      node.bound = std::max(node.bound, bound);
      while (!node.is_known && node.bound < limit) {
        node.is_known = bits.read() != 0;
        node.bound += node.is_known ? 0 : 1;
      }
      bound = node.bound;
    }
    return bound;
  }

  // Writes a cell, at most once. All nodes above the cells are 0, which is a bound of any number.
  void write(BitWriter& bits, size_t x, size_t y, u32 number, u32 limit) {
    for (size_t level = levels_.size() - 1; level > 0; --level) {
      bits.write(1, std::exchange(node_at(level, x, y).is_known, true) ? 0 : 1);
    }
    for (u32 bound = 0; bound <= number && bound < limit; ++bound) {
      bits.write(bound == number ? 1 : 0);
    }
  }

 private:
  struct Node {
    u32 bound = 0;
    bool is_known = false;
  };
  struct Level {
    size_t width;
    std::vector<Node> nodes;
  };

  Node& node_at(size_t level, size_t x, size_t y) {
    return levels_[level].nodes[(y >> level) * levels_[level].width + (x >> level)];
  }

  std::vector<Level> levels_;
};

}  // namespace pixrush::jpeg2000
