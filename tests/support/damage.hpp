// Damaged JPEG files, and what the engines may make of them.
#pragma once

#include <functional>

#include "support/jpeg_files.hpp"

namespace pixrush::test {

// Adds copies of `whole` in which bits, bytes and markers of the pixel data are wrong or missing.
void add_altered(std::vector<File>& files, const File& whole, Random& random);

struct Outcomes {
  int on_kernels = 0;
  int left_to_cpu = 0;
  int errors = 0;
};

struct DamageCheck {
  File sound;
  std::function<Pixels(const File& file, int bits)> reference;
  u64 max_pixels;  // An altered size must not cost the emulator minutes.
  bool tries_auto;

  // Whatever an engine accepts has the reference's samples, and sound neighbours are unharmed. Each
  // file is an allocation of just its size, so that the sanitizer sees a read past its end.
  Outcomes operator()(std::vector<File> files) const;
};

}  // namespace pixrush::test
