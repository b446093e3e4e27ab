// What the commands print. File names are anybody's text, and must not act on a terminal.
#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "pixrush/error.hpp"

namespace pixrush::cli {

// One line on standard output.
void print(std::string_view line);
void print_json(const nlohmann::ordered_json& object);
// Throws `io` if standard output could not take it all.
void flush_output();

// One line on standard error, after the program's name.
void complain(std::string_view line);
// If a GPU had to be passed over.
void complain_of_gpu(const std::string& problem);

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
