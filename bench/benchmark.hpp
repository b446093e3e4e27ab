// Runs pixrush and its rivals side by side. docs/performance.md has the method.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "bench/contest.hpp"
#include "bench/results.hpp"

namespace pixrush::bench {

// What is done, to which files, and how.
struct Case {
  enum class Kind { pinned, pageable, single, cpu, encode, encode_optimized, upload, operation };

  std::string name;
  std::string set;
  Kind kind;
  Engine engine;                               // On the GPU.
  std::function<Files()> load;                 // Empty for an upload or an operation.
  FileKind files = FileKind::jpeg_sequential;  // Read or written. It decides the rivals.
  Mode mode = Mode::rgb;
  OperatorCase operation{};
};

// The project's own cases, on the sets in `folder`.
std::vector<Case> standard_cases(const std::filesystem::path& folder);
std::vector<Case> cases_for(Files files);

struct Settings {
  double seconds = 1.5;  // For each figure.
  size_t batch_size = 128;
  bool rivals = true;
};

// Without a GPU it runs the cases that need none. `say` gets each line of the report as it is
// known.
Results run(const std::vector<Case>& cases, const Settings& settings,
            const std::function<void(const std::string&)>& say);

}  // namespace pixrush::bench
