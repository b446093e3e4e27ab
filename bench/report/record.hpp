// A results file, as the charts need it. Scripts add to that file, so they are drawn from it alone.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace pixrush::bench::report {

// One implementation in one case.
struct Entry {
  std::string impl;
  std::string setup;
  double per_second = 0;
  double host_cores = 0;
  bool works_on_cpu = false;     // Wholly or in part, so that the board's energy is not its own.
  std::optional<double> joules;  // Never of such a run, and never 0.

  [[nodiscard]] bool is_ours() const { return impl.starts_with("pixrush"); }
};

struct Comparison {
  std::string name;
  std::vector<Entry> entries;

  [[nodiscard]] bool is_cpu_case() const {
    return name.starts_with("cpu/") || name.ends_with("/cpu");
  }
  [[nodiscard]] bool counts_images() const;  // And not calls.
  [[nodiscard]] std::string_view rate_unit() const {
    return counts_images() ? "images/s" : "calls/s";
  }
  // Each is null if there is none.
  [[nodiscard]] const Entry* ours() const;
  [[nodiscard]] const Entry* best_rival() const;
};

constexpr std::array<std::string_view, 4> kEngineNames = {"auto", "cpu", "cuda", "hardware"};

struct Placement {
  std::string job;
  size_t engine = 0;  // Among kEngineNames.
  double predicted_seconds = 0;
  double seconds = 0;
};

struct Record {
  std::string commit;
  std::string gpu;  // Empty if none was in use.
  std::optional<double> cores;
  std::optional<double> start_up_seconds;
  std::optional<double> idle_watts;
  std::vector<Comparison> cases;
  std::vector<Placement> placements;

  [[nodiscard]] const Comparison* find(std::string_view name) const;
};

// Throws `malformed`, with the field that is wrong. Fields that it does not know are passed over.
Record parse_record(Bytes json);

}  // namespace pixrush::bench::report
