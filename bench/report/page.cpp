#include "bench/report/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/report/bars.hpp"
#include "bench/report/figures.hpp"
#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta name="color-scheme" content="light dark"/>
<title>pixrush benchmark</title>
)";

constexpr std::string_view kPageStyles = R"(
body { max-width: 1160px; margin: 0 auto; padding: 8px 14px 48px; overflow-wrap: anywhere;
  font: 15px/1.5 Helvetica, Arial, "Liberation Sans", sans-serif;
  color: var(--ink); background: var(--paper) }
h2 { margin: 36px 0 4px; font-size: 20px }
h3 { margin: 0; font-size: 15px }
p, ul { max-width: 760px; margin: 4px 0 12px }
dl { display: flex; flex-wrap: wrap; gap: 8px 32px }
dd { margin: 0; font-weight: bold }
dt, small { color: var(--faint) }
summary { padding: 10px 0; border-top: 1px solid var(--grid); font-size: 17px; cursor: pointer }
#blending, #convolution { display: inline-block; vertical-align: top; width: min(100%, 480px) }
#blending p, #convolution p { min-height: 3em; padding-right: 20px }
article { margin: 4px 0 20px }
.panels { display: flex; flex-wrap: wrap; align-items: flex-start; gap: 8px 20px }
.panels svg { flex: 1 1 300px; min-width: 0; max-width: 460px }
article .panels svg { max-width: 373px }
)";

// A section with more cases than this starts collapsed.
constexpr size_t kMaxOpenCases = 20;

enum class Section { batches, single, encoding, pipelines, operators, tracking_kernels, cpu };
constexpr std::array kSectionTitles = {
    "Decoding batches", "Decoding one image", "Encoding",      "Converting, uploading and Python",
    "Operators",        "Threads to a point", "The CPU engine"};

Section section_of(const CaseResults& case_results) {
  const std::string& name = case_results.name;
  if (case_results.is_cpu_case()) {
    return Section::cpu;
  }
  if (name.starts_with("decode/")) {
    return name.ends_with("/single") ? Section::single : Section::batches;
  }
  if (case_results.counts_images()) {
    return name.starts_with("encode/") ? Section::encoding : Section::pipelines;
  }
  return name.starts_with("track/hd/threads-") ? Section::tracking_kernels : Section::operators;
}

bool has_energy(const CaseResults& case_results) {
  return std::ranges::any_of(case_results.results,
                             [](const Result& result) { return result.joules.has_value(); });
}

std::string panels_html(const std::vector<Drawing>& panels) {
  std::string html = "<div class='panels'>\n";
  for (const Drawing& panel : panels) {
    html += panel.to_svg();
  }
  return html + "</div>\n";
}

std::string machine_html(const Record& record) {
  std::string html = "<dl>\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", name, escaped(value));
  };
  add("GPU", record.gpu.empty() ? "none in use" : record.gpu);
  if (record.cores) {
    add("Host", round_quantity(*record.cores, *record.cores == 1 ? "core" : "cores"));
  }
  if (!record.gpu.empty()) {
    add("The board at idle", record.idle_watts ? quantity(*record.idle_watts, "W") : "unavailable");
  }
  if (record.start_up_seconds) {
    add("Start-up, in no figure", small_quantity(*record.start_up_seconds, "s"));
  }
  if (!record.commit.empty()) {
    add("Commit", record.commit);
  }
  if (record.unfinished) {
    add("Run", "unfinished");
  }
  return html + "</dl>\n";
}

Bar energy_bar(const Result& result, size_t series, std::optional<double> idle_watts) {
  if (!result.joules) {
    return {result.impl, series, 0,
            result.works_on_cpu ? "unavailable: it works on the CPU" : "unavailable"};
  }
  const double joules = *result.joules;
  Bar bar{result.impl, series, joules, small_quantity(joules, "J")};
  if (idle_watts) {
    bar.pale_value = std::min(*idle_watts / result.per_second, joules);
    bar.label += bar.pale_value < joules ? " / " + small_quantity(joules - bar.pale_value, "J")
                                         : " / at idle";
  }
  return bar;
}

std::string case_html(const Record& record, const CaseResults& case_results, bool shows_energy) {
  BarGroup speed{"Speed"};
  BarGroup cores{.heading = "Host cores kept busy", .max_value = record.cores.value_or(0)};
  BarGroup energy{fmt::format("Board energy for {}: total{}",
                              case_results.counts_images() ? "an image" : "a call",
                              record.idle_watts ? " / above idle" : "; above idle unavailable")};
  std::string setups;
  for (const Result& result : case_results.results) {
    const size_t series = result.is_ours() ? 0 : 1;
    speed.bars.push_back({result.impl, series, result.per_second,
                          quantity(result.per_second, case_results.rate_unit())});
    cores.bars.push_back({result.impl, series, result.host_cores,
                          result.host_cores < 0.05
                              ? "under 0.1 cores"
                              : fmt::format("{:.1f} cores", result.host_cores)});
    energy.bars.push_back(energy_bar(result, series, record.idle_watts));
    if (!result.setup.empty()) {
      setups += fmt::format("{}{} ({})", setups.empty() ? "" : " · ", result.impl, result.setup);
    }
  }
  std::vector<Drawing> panels{draw_bars({&speed, 1}), draw_bars({&cores, 1})};
  if (shows_energy) {
    panels.push_back(draw_bars({&energy, 1}));
  }
  return fmt::format("<article>\n<h3>{}</h3>\n<small>{}</small>\n{}</article>\n",
                     escaped(case_results.name), escaped(setups), panels_html(panels));
}

std::string section_html(const Record& record, Section section) {
  std::vector<const CaseResults*> cases;
  bool shows_energy = false;
  for (const CaseResults& case_results : record.cases) {
    if (section_of(case_results) == section) {
      cases.push_back(&case_results);
      shows_energy = shows_energy || has_energy(case_results);
    }
  }
  if (cases.empty()) {
    return "";
  }
  std::string html =
      fmt::format("<details{}>\n<summary><b>{}</b> <small>{} case{}{}</small></summary>\n",
                  cases.size() <= kMaxOpenCases ? " open=''" : "",
                  kSectionTitles.at(static_cast<size_t>(section)), cases.size(),
                  cases.size() == 1 ? "" : "s", shows_energy ? "" : ", energy unavailable");
  for (const CaseResults* case_results : cases) {
    html += case_html(record, *case_results, shows_energy);
  }
  return html + "</details>\n";
}

std::string cases_html(const Record& record) {
  if (record.cases.empty()) {
    return "<p>No case was measured.</p>\n";
  }
  std::string html =
      "<h2>Every case</h2>\n"
      "<p>Each case has its own scale for speed and energy. Host cores are CPU time over wall "
      "time, on a scale of all that the host has.</p>\n";
  if (std::ranges::any_of(record.cases, has_energy)) {
    html +=
        "<p>Energy is that of the GPU's whole board, and a bar's pale part is what the board takes "
        "at idle in that time. The CPU's energy is not measured, so no figure is the whole "
        "system's, and work on the CPU has none.</p>\n";
  } else {
    html += "<p>Energy is unavailable: only a GPU's board can count it, and none did.</p>\n";
  }
  for (size_t section = 0; section < kSectionTitles.size(); ++section) {
    html += section_html(record, static_cast<Section>(section));
  }
  return html;
}

}  // namespace

std::string to_html(const Record& record) {
  std::string html =
      fmt::format("{}<style>{}{}</style>\n</head>\n<body>\n<h1>pixrush benchmark</h1>\n{}",
                  kPageHead, chart_styles(), kPageStyles, machine_html(record));
  for (const Figure& figure : figures_of(record)) {
    html += fmt::format("<section id='{}'>\n<h2>{}</h2>\n<p>{}</p>\n{}</section>\n", figure.name,
                        escaped(figure.title), escaped(figure.caption), panels_html(figure.panels));
  }
  return html + cases_html(record) + "</body>\n</html>\n";
}

}  // namespace pixrush::bench::report
