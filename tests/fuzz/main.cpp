// Usage: fuzz FOLDER [libFuzzer's flags]. The folder holds a target's corpus, and is named after
// the target. Given a file from that folder instead, the program runs only that input.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "fuzz/targets.hpp"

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

const Target* chosen = nullptr;

void choose_target(const std::filesystem::path& path) {
  const bool is_one_input = std::filesystem::is_regular_file(path);
  const std::string name =
      (is_one_input || !path.has_filename() ? path.parent_path() : path).filename();
  const auto target = std::ranges::find(targets(), name, &Target::name);
  if (target == targets().end()) {
    std::cerr << "there is no target '" << name << "'\n";
    std::_Exit(2);
  }
  chosen = &*target;
  if (!is_one_input) {
    write_seeds(*target, path);
  }
}

}  // namespace
}  // namespace pixrush::test::fuzz

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's.
extern "C" [[gnu::visibility("default")]] int LLVMFuzzerInitialize(int* argc, char*** argv) {
  pixrush::test::fuzz::choose_target(*argc > 1 ? (*argv)[1] : "");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pixrush::test::fuzz::chosen->check({data, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
