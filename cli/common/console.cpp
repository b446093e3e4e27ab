#include "cli/common/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

// Escapes the control characters: ASCII's, and those that UTF-8 encodes as C2 80 to C2 9F.
std::string escape_controls(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next < 0xA0) {
      result += fmt::format("\\u{:04x}", next);
      ++i;
    } else if (byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[i];
    }
  }
  return result;
}

}  // namespace

void print(std::string_view line) { std::cout << escape_controls(line) << '\n'; }

void print_json(const nlohmann::ordered_json& object) {
  std::cout << object.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace) << '\n';
}

void flush_output() {
  if (!std::cout.flush()) {
    fail(ErrorKind::io, "cannot write to standard output");
  }
}

void print_error(std::string_view line) { std::cerr << "pixrush: " + escape_controls(line) + '\n'; }

void print_gpu_problem(const std::string& problem) {
  if (!problem.empty()) {
    print_error("this machine has a GPU, but the CPU does the work: " + problem);
  }
}

std::string message_of(const Error& error) {
  return fmt::format("{}: {}", to_string(error.kind()), error.cause());
}

void Progress::show(std::size_t done, std::size_t total) {
  constexpr double kSecondsBetween = 0.1;
  if (seconds() >= next_seconds_ && isatty(STDERR_FILENO) != 0) {
    next_seconds_ = seconds() + kSecondsBetween;
    std::cerr << fmt::format("\r{} of {} files, {:.0f} files/s\x1B[K", done, total,
                             static_cast<double>(done) / seconds());
    shown_ = true;
  }
}

void Progress::hide() {
  if (shown_) {
    std::cerr << "\r\x1B[K";
    shown_ = false;
  }
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
}

}  // namespace pixrush::cli
