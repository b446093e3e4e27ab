// Console output. File names are untrusted, so control characters are escaped.
#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "pixrush/error.hpp"

namespace pixrush::cli {

// The exit statuses. A command returns one of the first two, or throws `invalid_argument` for a
// usage error.
constexpr int kExitSuccess = 0;
constexpr int kExitFailure = 1;  // At least one input failed.
constexpr int kExitUsage = 2;

// Prints a line on standard output.
void print(std::string_view line);
void print_json(const nlohmann::ordered_json& object);
// Throws `io` if a write to standard output has failed.
void flush_output();

// Prints a line on standard error, after the program's name.
void print_error(std::string_view line);
// Prints why the machine's GPU is not used, unless `problem` is empty.
void print_gpu_problem(const std::string& problem);

// Returns "kind: cause", without the source's name.
std::string message_of(const Error& error);

// A progress line on standard error, shown only on a terminal and after half a second.
class Progress {
 public:
  void show(std::size_t done, std::size_t total);
  // Erases the line. Call this before printing anything else.
  void hide();
  [[nodiscard]] double seconds() const;

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double next_seconds_ = 0.5;
  bool shown_ = false;
};

}  // namespace pixrush::cli
