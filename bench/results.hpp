// The benchmark's findings, for people and as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/meter.hpp"

namespace pixrush::bench {

// What no implementation could pass on this GPU.
struct Limit {
  std::string kind;  // "memory" or "arithmetic".
  double per_second;
};

struct Row {
  std::string case_name;
  std::string impl;
  std::string setup;
  Measurement measurement;
  std::optional<size_t> workspace_bytes;
  std::optional<Limit> limit{};
};

// One job of the planner's grid, on one engine.
struct Placement {
  std::string job;
  std::string engine;
  double predicted_seconds;
  double seconds;
};

struct Results {
  std::string commit;
  std::string gpu;
  int cores = 0;
  double start_up_seconds = 0;  // Of CUDA and the first context. No row includes it.
  std::optional<double> idle_watts;
  std::optional<double> copy_bytes_per_second;    // Read or written, within the GPU.
  std::optional<double> upload_bytes_per_second;  // These two with pinned memory.
  std::optional<double> download_bytes_per_second;
  std::vector<Row> rows;
  std::optional<double> calibration_seconds;
  std::vector<Placement> placement;
};

std::string to_text(const Row& row);
std::string to_json(const Results& results);

}  // namespace pixrush::bench
