// What the commands print. File names are anybody's text, and must not act on a terminal.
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

// One line on standard output.
void print(std::string_view line);
void print_json(const nlohmann::ordered_json& object);
// Throws `io` if standard output could not take it all.
void flush_output();

// One line on standard error, after the program's name.
void print_error(std::string_view line);
// If a GPU had to be passed over.
void print_gpu_problem(const std::string& problem);

// "kind: cause", without the source's name.
std::string message_of(const Error& error);

// A line on standard error that counts files, if that is a terminal and the work is long.
class Progress {
 public:
  void show(std::size_t done, std::size_t total);
  // Before anything else is printed.
  void hide();
  [[nodiscard]] double seconds() const;

 private:
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  double next_seconds_ = 0.5;
  bool shown_ = false;
};

}  // namespace pixrush::cli
