#include "cli/convert/kernel_text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <vector>

#include "core/fail.hpp"

namespace pixrush::cli {
namespace {

using Words = std::vector<std::string_view>;

constexpr std::string_view kBlanks = " \t\v\f";

// Words are trimmed of blanks, and empty ones are left out.
Words split_words(std::string_view text, std::string_view separators) {
  Words words;
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    const std::string_view word = text.substr(start, end - start);
    if (const size_t first = word.find_first_not_of(kBlanks); first != std::string_view::npos) {
      words.push_back(word.substr(first, word.find_last_not_of(kBlanks) + 1 - first));
    }
  }
  return words;
}

bool is_digit_at(std::string_view word, size_t at) {
  return at < word.size() && std::isdigit(static_cast<unsigned char>(word[at])) != 0;
}

// Matches words such as "-0,25" and "6,25E-02".
bool may_have_decimal_comma(std::string_view word) {
  const size_t comma = word.find(',');
  return comma != std::string_view::npos && comma == word.rfind(',') &&
         word.find_first_of(". \t") == std::string_view::npos && is_digit_at(word, comma - 1) &&
         is_digit_at(word, comma + 1);
}

bool is_one_number(std::string_view word) {
  return word.find_first_of(", \t") == std::string_view::npos || may_have_decimal_comma(word);
}

[[noreturn]] void fail_for_comma(std::string_view word) {
  fail(ErrorKind::invalid_argument, "the kernel is ambiguous: in '", word.substr(0, 40),
       "' a comma may be a decimal comma or separate two numbers; write decimal points, and a "
       "space after each comma that separates numbers");
}

float parse_weight(std::string_view word) {
  std::string digits(word.substr(word.starts_with('+') && !word.starts_with("+-") ? 1 : 0));
  std::ranges::replace(digits, ',', '.');
  float weight = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, weight);
  if (error != std::errc() || end != last || !std::isfinite(weight)) {
    fail(ErrorKind::invalid_argument, "the kernel holds '", word.substr(0, 40),
         "', which is no number");
  }
  return weight;
}

Words numbers_in_row(std::string_view row) {
  Words spaced = split_words(row, kBlanks);
  if (spaced.size() > 1 && std::ranges::all_of(spaced, is_one_number)) {
    return spaced;
  }
  for (std::string_view word : spaced) {
    word.remove_suffix(word.ends_with(',') ? 1 : 0);
    if (spaced.size() > 1 && may_have_decimal_comma(word)) {
      fail_for_comma(row);
    }
  }
  Words numbers = split_words(row, ", \t\v\f");
  // An integer has no leading zero, but the digits after a decimal comma may have one.
  for (const std::string_view number : numbers) {
    if (number.data() > row.data() && row[number.data() - row.data() - 1] == ',' &&
        number.starts_with('0') && is_digit_at(number, 1)) {
      fail_for_comma(row);
    }
  }
  return numbers;
}

Kernel kernel_of(const std::vector<Words>& rows) {
  Kernel kernel;
  for (const Words& row : rows) {
    std::ranges::transform(row, std::back_inserter(kernel.weights), parse_weight);
    if (!row.empty() && kernel.height++ == 0) {
      kernel.width = static_cast<int>(row.size());
    } else if (!row.empty() && std::ssize(row) != kernel.width) {
      fail(ErrorKind::invalid_argument, "row ", kernel.height, " of the kernel has ", row.size(),
           " numbers, and the first has ", kernel.width);
    }
  }
  if (kernel.weights.empty()) {
    fail(ErrorKind::invalid_argument, "the kernel holds no numbers");
  }
  return kernel;
}

// Matches rows such as "0,25,-0,5", where every other number is a zero that may precede a decimal
// comma.
bool has_only_fractions(std::string_view row) {
  const Words parts = split_words(row, ",");
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    if ((parts[i] != "0" && parts[i] != "-0") || !is_digit_at(parts[i + 1], 0)) {
      return false;
    }
  }
  return parts.size() % 2 == 0 && row.find_first_of(". \t") == std::string_view::npos;
}

// Rows such as "1,25" hold either two numbers or one number with a decimal comma. They are read as
// pairs if the kernel was typed on the command line or would be square.
Kernel parse_rows(const Words& rows, bool is_typed) {
  if (!rows.empty() &&
      (std::ranges::all_of(rows, has_only_fractions) ||
       (std::ranges::all_of(rows, may_have_decimal_comma) && !is_typed && rows.size() != 2))) {
    fail_for_comma(rows.front());
  }
  std::vector<Words> numbers;
  std::ranges::transform(rows, std::back_inserter(numbers), numbers_in_row);
  return kernel_of(numbers);
}

// A comma within quotes separates nothing, so it is a decimal comma.
std::string without_quotes(std::string_view text) {
  std::string plain;
  bool is_quoted = false;
  for (const char character : text) {
    is_quoted = character == '"' ? !is_quoted : is_quoted && character != '\n';
    if (character != '"') {
      plain += is_quoted && character == ',' ? '.' : character;
    }
  }
  return plain;
}

// Skipping an empty cell would shift the numbers after it. Empty margins of a spreadsheet shift
// nothing, and are allowed.
void reject_empty_cells(const Words& lines) {
  std::optional<size_t> margin;
  for (const std::string_view line : lines) {
    const size_t first = line.find_first_not_of(",;");
    if (first == std::string_view::npos) {
      continue;
    }
    const std::string_view cells = line.substr(first, line.find_last_not_of(",;") + 1 - first);
    if (first != margin.value_or(first) || cells.find(",,") != std::string_view::npos ||
        cells.find(";;") != std::string_view::npos) {
      fail(ErrorKind::invalid_argument, "the kernel has an empty cell in or above the line '",
           line.substr(0, 40), "'; write 0 for no weight");
    }
    margin = first;
  }
}

}  // namespace

Kernel parse_kernel(const std::string& text) {
  return parse_rows(split_words(text, ";\r\n"), true);
}

Kernel parse_kernel_file(const std::string& text) {
  const std::string plain = without_quotes(text);
  const Words lines = split_words(plain, "\r\n");
  reject_empty_cells(lines);
  const Words rows = split_words(plain, ";\r\n");
  std::vector<Words> cells;
  for (const std::string_view line : lines) {
    if (Words in_line = split_words(line, ";"); !in_line.empty()) {
      cells.push_back(std::move(in_line));
    }
  }
  // A spreadsheet that separates cells with semicolons has one number in each.
  if (cells.size() == rows.size() || !std::ranges::all_of(rows, is_one_number)) {
    return parse_rows(rows, false);
  }
  if (cells.size() == 1) {
    fail(ErrorKind::invalid_argument,
         "the kernel is ambiguous: its semicolons may separate the numbers of one row, or end "
         "rows; put each row on a line of its own, with spaces between its numbers");
  }
  return kernel_of(cells);
}

}  // namespace pixrush::cli
