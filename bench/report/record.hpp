// A parsed results file. The Python benchmarks add to that file, so the charts are always drawn
// from it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::bench::report {

// The result of one implementation in one case.
struct Result {
  std::string impl;
  std::string setup;
  double per_second = 0;
  double host_cores = 0;
  // Whether any of the work is done on the CPU, so that the board's energy does not represent it.
  bool works_on_cpu = false;
  std::optional<double> joules;  // It is absent for work on the CPU, and never 0.

  [[nodiscard]] bool is_ours() const { return impl.starts_with("pixrush"); }
};

struct CaseResults {
  std::string name;
  std::vector<Result> results;

  [[nodiscard]] bool is_cpu_case() const {
    return name.starts_with("cpu/") || name.ends_with("/cpu");
  }
  // Returns whether the rates count images. Otherwise they count calls.
  [[nodiscard]] bool counts_images() const;
  [[nodiscard]] std::string_view rate_unit() const {
    return counts_images() ? "images/s" : "calls/s";
  }
  // These return the fastest result of pixrush and of the rivals, or null if there is none.
  [[nodiscard]] const Result* ours() const;
  [[nodiscard]] const Result* best_rival() const;
};

constexpr std::array<std::string_view, 4> kEngineNames = {"auto", "cpu", "cuda", "hardware"};

struct Placement {
  std::string job;
  size_t engine = 0;  // An index into kEngineNames.
  double predicted_seconds = 0;
  double seconds = 0;
};

struct Record {
  std::string commit;
  std::string gpu;  // The name is empty if no GPU was in use.
  std::optional<double> cores;
  std::optional<double> start_up_seconds;
  std::optional<double> idle_watts;
  std::vector<CaseResults> cases;
  std::vector<Placement> placements;
  bool unfinished = false;  // Whether the run had not reached its end.

  [[nodiscard]] const CaseResults* find(std::string_view name) const;
};

// Throws `malformed`, and names the invalid field. Unknown fields are ignored.
Record parse_record(Bytes json);

}  // namespace pixrush::bench::report
