// Reads the text of a Netpbm file, in which white space and comments separate the words.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "core/bytes.hpp"

namespace pixrush::pnm {

constexpr bool is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(int c) { return c >= '0' && c <= '9'; }

class Scanner {
 public:
  static constexpr int kEnd = -1;

  Scanner(Bytes file, size_t at) : file_(file), at_(at) {}

  [[nodiscard]] size_t position() const { return at_; }
  [[nodiscard]] int peek() const { return at_ < file_.size() ? file_[at_] : kEnd; }
  void advance() { at_ = std::min(at_ + 1, file_.size()); }

  // Stops at the end of the line, if a comment starts here.
  void skip_comment() {
    if (peek() == '#') {
      for (int c = '#'; c != '\n' && c != '\r' && c != kEnd; c = peek()) {
        advance();
      }
    }
  }

  // Skips to the next word, and returns its first character or kEnd.
  int skip_space() {
    for (skip_comment(); is_space(peek()); skip_comment()) {
      advance();
    }
    return peek();
  }

  // Returns nothing if the next word does not start with a digit. Large numbers become 2^32.
  std::optional<u64> number() {
    if (!is_digit(skip_space())) {
      return std::nullopt;
    }
    u64 value = 0;
    for (int c = peek(); is_digit(c); c = peek()) {
      value = std::min(10 * value + (c - '0'), u64{1} << 32);
      advance();
    }
    return value;
  }

  // Returns the next word, which is empty at the end. A very long word is returned in parts.
  std::string word() {
    constexpr size_t kMaxLength = 64;
    std::string text;
    for (int c = skip_space(); c != kEnd && !is_space(c) && text.size() < kMaxLength; c = peek()) {
      text += static_cast<char>(c);
      advance();
    }
    return text;
  }

 private:
  Bytes file_;
  size_t at_;
};

}  // namespace pixrush::pnm
