// Formats expectations and budgets as text tables.
#include <algorithm>
#include <array>
#include <iomanip>

#include "core/fail.hpp"
#include "expect/forecast.hpp"
#include "pixrush/expecting.hpp"

namespace pixrush {
namespace expect {
namespace {

std::string amount_text(double amount, const char* unit) {
  const char* prefix = "";
  for (const char* smaller : {"m", "µ"}) {
    if (amount < 0.9995) {
      amount *= 1e3;
      prefix = smaller;
    }
  }
  const int decimals = (amount < 99.95 ? 1 : 0) + (amount < 9.995 ? 1 : 0);
  return concat(std::fixed, std::setprecision(decimals), amount, " ", prefix, unit);
}

std::string_view words_for(Bound bound) {
  return std::array{"launches and waits", "the host's work for each image",
                    "the CPU's cores",    "copies on the host",
                    "the link",           "the GPU's memory",
                    "the kernels",        "one image's serial work",
                    "the JPEG units"}
      .at(static_cast<size_t>(bound));
}

using Line = std::vector<std::string>;

// A line's last cell takes no part in the columns' widths.
std::string in_columns(const std::vector<Line>& lines) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<size_t>(
        std::ranges::count_if(cell, [](char byte) { return (byte & 0xC0) != 0x80; }));
  };
  std::vector<size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (size_t i = 0; i + 1 < line.size(); ++i) {
      widths[i] = std::max(widths[i], width_of(line[i]));
    }
  }
  std::string text;
  for (const Line& line : lines) {
    for (size_t i = 0; i + 1 < line.size(); ++i) {
      text += line[i] + std::string(widths[i] + 2 - width_of(line[i]), ' ');
    }
    text += line.back() + '\n';
  }
  return text;
}

std::string percent_text(double share) {
  return concat(std::fixed, std::setprecision(share < 0.0995 ? 1 : 0), 100 * share, "%");
}

}  // namespace

std::string duration_text(double seconds) { return amount_text(seconds, "s"); }

}  // namespace expect

std::string to_string(const Expectation& expectation) {
  using expect::duration_text;
  std::vector<expect::Line> lines{{"Engine", "Time", "CPU time", "Board", "Limit", "Bound by"}};
  for (const Estimate& each : expectation.estimates) {
    const std::string name(to_string(each.engine));
    if (!each.refusal.empty()) {
      lines.push_back({name, "cannot: " + each.refusal});
      continue;
    }
    lines.push_back(
        {name, duration_text(each.seconds), duration_text(each.cpu_seconds),
         each.board_joules ? expect::amount_text(*each.board_joules, "J") : "-",
         concat(duration_text(each.limit_seconds), " (", to_string(each.limit_bound), ")"),
         std::string(expect::words_for(each.bound))});
  }
  std::string text = concat(expect::in_columns(lines), "Under auto, ", expectation.reason, ".");
  if (expectation.start_up_seconds > 0) {
    text += concat("\nThe GPU's first use in a process takes ",
                   duration_text(expectation.start_up_seconds), " more.");
  }
  if (!expectation.calibrated) {
    text += "\nThese are built-in figures. For this machine's, run: pixrush expect --calibrate";
  }
  return text;
}

std::string to_string(const FrameBudget& budget) {
  using expect::duration_text;
  std::vector<expect::Line> lines{{"Step", "Engine", "Time", "Share", "Bound by"}};
  for (const FrameBudget::Step& step : budget.steps) {
    lines.push_back(
        {std::string(to_string(step.operation)),
         std::string(step.engine == Engine::automatic ? "split" : to_string(step.engine)),
         duration_text(step.seconds), expect::percent_text(step.share),
         std::string(expect::words_for(step.bound))});
  }
  return concat(expect::in_columns(lines), "The chain takes ", duration_text(budget.seconds),
                " of a frame's ", duration_text(budget.frame_seconds), " (",
                expect::percent_text(budget.seconds / budget.frame_seconds), "), so it ",
                budget.fits ? "fits." : "does not fit.");
}

}  // namespace pixrush
