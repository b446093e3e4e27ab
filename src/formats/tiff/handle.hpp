// An open TIFF of libtiff on memory, whose messages are kept and not printed.
#pragma once

#include <string>
#include <vector>

#include "core/bytes.hpp"

struct tiff;  // This is libtiff's TIFF.

namespace pixrush::tiff {

class Handle {
 public:
  // Opens a file to read, without its first directory unless `reads_directory`.
  Handle(Bytes file, bool reads_directory);
  // Opens an empty file to write, which grows in `file`.
  explicit Handle(std::vector<u8>& file);
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle();

  [[nodiscard]] ::tiff* get() const { return tiff_; }
  // Throws the first error since the last check as `malformed`, if there is one or if the call has
  // not succeeded.
  void check(bool has_succeeded);
  // Returns the first warning since the last call of this.
  std::string take_warning();

 private:
  void open(const char* mode);

  Bytes input_;
  std::vector<u8>* output_ = nullptr;
  u64 position_ = 0;
  std::string error_;
  std::string warning_;
  ::tiff* tiff_ = nullptr;
};

}  // namespace pixrush::tiff
