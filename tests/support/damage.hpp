// Generates damaged JPEG files, and checks the engines' results for them.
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
  File valid;
  std::function<Pixels(const File& file, int bits)> reference;
  u64 max_pixels;  // This limit keeps an altered size from costing the emulator minutes.
  bool checks_auto;

  // Checks that every file that an engine accepts has the reference's samples, and that valid files
  // in the same batch still decode. Each file is an allocation of exactly its size, so that the
  // sanitizer sees a read past its end.
  Outcomes operator()(std::vector<File> files) const;
};

}  // namespace pixrush::test
