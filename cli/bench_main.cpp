// The program `pixrush-bench`, which is `pixrush bench` with the standard cases built in.
#include <vector>

#include "cli/bench/standard/standard.hpp"
#include "cli/run.hpp"

int main(int argc, char** argv) {
  std::vector<const char*> words{"pixrush", "bench"};
  words.insert(words.end(), argv + 1, argv + argc);
  return pixrush::cli::run(static_cast<int>(words.size()), words.data(),
                           pixrush::cli::run_standard_benchmark);
}
