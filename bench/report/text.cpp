#include "bench/report/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace pixrush::bench::report {
namespace {

// The mean width of a character in common sans-serif fonts at 12 pixels.
constexpr double kCharacterWidth = 6.2;

bool starts_code_point(char byte) { return (byte & 0xC0) != 0x80; }

std::string format_digits(double value) {
  const int decimals = value > 0 ? 2 - static_cast<int>(std::floor(std::log10(value * 1.0005))) : 0;
  std::string digits = fmt::format("{:.{}f}", value, std::max(decimals, 0));
  for (size_t end = std::min(digits.find('.'), digits.size()); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  return digits;
}

std::string with_unit(const std::string& digits, std::string_view unit) {
  const bool is_word = !unit.empty() && unit != "×" && unit != "%";
  return fmt::format("{}{}{}", digits, is_word ? " " : "", unit);
}

// Returns the unit with an SI prefix, and scales the value to match.
std::string prefixed(double& value, std::string_view unit) {
  constexpr std::array kPrefixes = {"", "m", "µ", "n"};
  size_t prefix = 0;
  for (; value < 0.9995 && prefix + 1 < kPrefixes.size(); ++prefix) {
    value *= 1000;
  }
  return fmt::format("{}{}", kPrefixes.at(prefix), unit);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char byte : text) {
    if (std::string_view("<>&\"'").find(byte) != std::string_view::npos) {
      safe += fmt::format("&#{};", int{byte});
    } else {
      safe += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
    }
    // XML forbids these two code points, as well as control characters.
    if (safe.ends_with("\uFFFE") || safe.ends_with("\uFFFF")) {
      safe.replace(safe.size() - 3, 3, "\uFFFD");
    }
  }
  return safe;
}

double width_of(std::string_view text) {
  return kCharacterWidth * static_cast<double>(std::ranges::count_if(text, starts_code_point));
}

std::string shortened(std::string_view text, double width) {
  if (width_of(text) <= width) {
    return std::string(text);
  }
  size_t end = 0;
  while (!starts_code_point(text[end]) ||
         width_of(text.substr(0, end)) + 2 * kCharacterWidth <= width) {
    ++end;
  }
  return fmt::format("{}…", text.substr(0, end));
}

std::string quantity(double value, std::string_view unit) {
  return with_unit(format_digits(value), unit);
}

std::string small_quantity(double value, std::string_view unit) {
  const std::string small_unit = prefixed(value, unit);
  return quantity(value, small_unit);
}

std::string round_quantity(double value, std::string_view unit) {
  const std::string shown_unit = unit == "s" ? prefixed(value, unit) : std::string(unit);
  std::string digits = format_digits(value);
  while (digits.find('.') != std::string::npos && (digits.back() == '0' || digits.back() == '.')) {
    digits.pop_back();
  }
  return with_unit(digits, shown_unit);
}

}  // namespace pixrush::bench::report
