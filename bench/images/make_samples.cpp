// Writes the sample pictures of `make demo` into a folder.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>

#include "bench/images/synthetic.hpp"
#include "core/bytes.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: make-samples FOLDER\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  std::filesystem::create_directories(folder);
  constexpr unsigned kSamples = 8;
  for (unsigned seed = 1; seed <= kSamples; ++seed) {
    std::ofstream file(folder / ("landscape-" + std::to_string(seed) + ".jpg"), std::ios::binary);
    file.exceptions(std::ios::badbit | std::ios::failbit);
    file << pixrush::as_text(pixrush::bench::as_jpeg(pixrush::bench::landscape(1920, 1080, seed)))
         << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "make-samples: " << error.what() << '\n';
  return 1;
}
