#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "core/interruption.hpp"
#include "pixrush/options.hpp"

namespace pixrush {

// Reads a whole file, or a pipe to its end, into the memory that allocate(size) returns.
Bytes read_file(const std::string& path, const Limits& limits, Interruption& interruption,
                const std::function<u8*(size_t)>& allocate);

std::vector<u8> read_file(const std::string& path, const Limits& limits = {});

// Throws `io` with errno's text.
[[noreturn]] void fail_with_errno(std::string_view action);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

}  // namespace pixrush
