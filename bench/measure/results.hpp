// The results of a benchmark, as text and as JSON. The JSON format is a public interface.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/measure/timing.hpp"

namespace pixrush::bench {

// The rate that no implementation can exceed on this GPU.
struct Limit {
  std::string kind;  // Either "memory" or "arithmetic".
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

// The predicted and the measured time of one job on one engine.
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
  double start_up_seconds = 0;  // The time to start CUDA and the first context. No row includes it.
  std::optional<double> idle_watts;
  // The bytes that a copy within the GPU reads and writes, added together.
  std::optional<double> copy_bytes_per_second;
  // Uploads and downloads are measured with pinned memory.
  std::optional<double> upload_bytes_per_second;
  std::optional<double> download_bytes_per_second;
  std::vector<Row> rows;
  std::optional<double> calibration_seconds;
  std::vector<Placement> placement;
  bool unfinished = false;  // Whether the run had not reached its end when these were saved.
};

std::string to_text(const Row& row);
std::string to_json(const Results& results);

}  // namespace pixrush::bench
