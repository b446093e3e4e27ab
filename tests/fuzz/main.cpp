// Usage: fuzz FOLDER [libFuzzer's flags]. The folder holds a target's corpus, and has its name.
// With a file from that folder instead, it runs just that input.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's.
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*check)(const uint8_t*, size_t));

namespace pixrush::test::fuzz {
namespace {

void write_seeds(const Target& target, const std::filesystem::path& folder) {
  constexpr unsigned kSeeds = 200;
  std::filesystem::create_directories(folder);
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    Random random(seed);
    std::ofstream(folder / ("seed-" + std::to_string(seed)), std::ios::binary)
        << as_text(target.make_seed(random));
  }
}

int run_fuzzer(int argc, char** argv) {
  const std::filesystem::path path = argc > 1 ? argv[1] : "";
  const bool is_one_input = std::filesystem::is_regular_file(path);
  const std::string name = (is_one_input ? path.parent_path() : path).filename();
  static const auto target = std::ranges::find(targets(), name, &Target::name);
  if (target == targets().end()) {
    std::cerr << "there is no target '" << name << "'\n";
    return 2;
  }
  if (!is_one_input) {
    write_seeds(*target, path);
  }
  return LLVMFuzzerRunDriver(&argc, &argv, [](const uint8_t* data, size_t size) {
    target->check({data, size});
    return 0;
  });
}

}  // namespace
}  // namespace pixrush::test::fuzz

int main(int argc, char** argv) { return pixrush::test::fuzz::run_fuzzer(argc, argv); }
