#pragma once

#include <functional>
#include <optional>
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

// Returns a descriptor that does not block, since a pipe's writer may take any time to come or to
// write. Throws `io`.
int open_to_read(const std::string& path);
// From such a one. It gives 0 at the end, and nothing if no byte comes within a poll's period.
std::optional<size_t> read_some(const Descriptor& file, std::span<u8> into);

}  // namespace pixrush
