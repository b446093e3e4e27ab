#include "bench/report/experiments.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "bench/report/bars.hpp"
#include "bench/report/plot.hpp"
#include "bench/report/text.hpp"

namespace pixrush::bench::report {
namespace {

struct Sample {
  std::string label;
  const Result* result;
};

struct Variant {
  std::string name;
  std::vector<Sample> samples;
};

struct Panel {
  std::string heading;
  std::vector<Variant> variants;
};

// Returns pixrush's results for the cases that are named `prefix` LABEL `suffix`.
std::vector<Sample> samples_of_cases(const Record& record, std::string_view prefix,
                                     std::string_view suffix = "") {
  std::vector<Sample> samples;
  for (const CaseResults& case_results : record.cases) {
    const std::string& name = case_results.name;
    const size_t affix_size = prefix.size() + suffix.size();
    if (name.size() > affix_size && name.starts_with(prefix) && name.ends_with(suffix) &&
        case_results.ours() != nullptr) {
      samples.push_back(
          {name.substr(prefix.size(), name.size() - affix_size), case_results.ours()});
    }
  }
  return samples;
}

std::string name_of(const Variant& variant, const std::string& label) {
  return label.empty() ? variant.name : fmt::format("{} {}", variant.name, label);
}

double watts_of(const Result& result) { return result.joules.value_or(0) * result.per_second; }

Drawing draw_speeds(const Panel& panel) {
  BarGroup group{panel.heading + (panel.heading.empty() ? "" : ". ") + "Power is unavailable."};
  for (size_t i = 0; i < panel.variants.size(); ++i) {
    for (const auto& [label, result] : panel.variants[i].samples) {
      group.bars.push_back({name_of(panel.variants[i], label), i, result->per_second,
                            quantity(result->per_second, "calls/s")});
    }
  }
  return draw_bars({&group, 1});
}

Series series_of(const Variant& variant, size_t style) {
  Series series{variant.name, style};
  for (const auto& [label, result] : variant.samples) {
    const std::string energy = small_quantity(result->joules.value_or(0), "J") + " a call";
    series.points.push_back({{watts_of(*result), result->per_second},
                             label.empty() ? energy : shortened(label, kPanelWidth / 4),
                             fmt::format("{}: {}, {}, {}", name_of(variant, label),
                                         quantity(result->per_second, "calls/s"),
                                         quantity(watts_of(*result), "W"), energy)});
  }
  return series;
}

// Draws all panels on the same axes. A panel with only one variant compares nothing, and is left
// out.
std::vector<Drawing> draw_panels(const Record& record, std::vector<Panel> panels,
                                 Axis::Scale speed_scale) {
  constexpr double kNarrowWidth = 290;  // Three such panels fit across a docs page.
  std::erase_if(panels, [](const Panel& panel) {
    return std::ranges::count_if(
               panel.variants, [](const Variant& variant) { return !variant.samples.empty(); }) < 2;
  });
  Plot empty_plot{
      .x = {"The board's power, W", "", Axis::Scale::linear, 0, record.idle_watts.value_or(0)},
      .y = {"Speed, calls/s", "", speed_scale, HUGE_VAL, 0},
      .joins_points = true,
      .width = panels.size() > 2 ? kNarrowWidth : kPanelWidth};
  if (const auto idle = record.idle_watts) {
    empty_plot.guides.push_back({{*idle, HUGE_VAL}, {*idle, 0}, "idle"});
  }
  bool has_power = true;
  for (const Panel& panel : panels) {
    for (const Variant& variant : panel.variants) {
      for (const Sample& sample : variant.samples) {
        has_power = has_power && sample.result->joules;
        empty_plot.x.max = std::max(empty_plot.x.max, watts_of(*sample.result));
        empty_plot.y.min = std::min(empty_plot.y.min, sample.result->per_second);
        empty_plot.y.max = std::max(empty_plot.y.max, sample.result->per_second);
      }
    }
  }
  std::vector<Drawing> drawings;
  for (const Panel& panel : panels) {
    Plot plot = empty_plot;
    plot.heading = panel.heading;
    for (size_t i = 0; i < panel.variants.size(); ++i) {
      if (!panel.variants[i].samples.empty()) {
        plot.series.push_back(series_of(panel.variants[i], i));
      }
    }
    drawings.push_back(has_power ? draw_plot(plot) : draw_speeds(panel));
  }
  return drawings;
}

}  // namespace

Figure blending_figure(const Record& record) {
  const auto variant = [&](const char* name, const char* case_name) {
    const CaseResults* case_results = record.find(case_name);
    const Result* result = case_results != nullptr ? case_results->ours() : nullptr;
    return Variant{name,
                   result != nullptr ? std::vector<Sample>{{"", result}} : std::vector<Sample>{}};
  };
  const Panel panel{"",
                    {variant("planned", "blend/uhd"), variant("waits", "blend/uhd/waits"),
                     variant("allocations too", "blend/uhd/allocations")}};
  return {"Blending: planned, or step by step",
          "The same kernels blend two 4K images: as planned, with a wait after each step, and with "
          "an allocation for each buffer as well.",
          draw_panels(record, {panel}, Axis::Scale::linear)};
}

Figure convolution_figure(const Record& record) {
  Panel panel{"",
              {{"half", samples_of_cases(record, "filter/f16/")},
               {"float", samples_of_cases(record, "filter/f32/")}}};
  for (Variant& variant : panel.variants) {
    for (Sample& sample : variant.samples) {
      sample.label = fmt::format("{0}×{0}", sample.label);
    }
  }
  return {"Convolution: half or float",
          "A call filters one 4K image of one channel. Each label is the kernel's size.",
          draw_panels(record, {panel}, Axis::Scale::logarithmic)};
}

Figure tracking_figure(const Record& record) {
  constexpr std::string_view kWarp = "track/hd/threads-warp/";
  constexpr std::string_view kOne = "track/hd/threads-one/";
  std::vector<Panel> panels;
  // The labels have the form WINDOW/POINTS.
  for (const Sample& sample : samples_of_cases(record, kWarp)) {
    const std::string points = sample.label.substr(sample.label.rfind('/') + 1);
    const std::string heading =
        round_quantity(std::atoi(points.c_str()), "points") + ", by the window's side";
    if (std::ranges::find(panels, heading, &Panel::heading) == panels.end()) {
      panels.push_back({heading,
                        {{"a warp", samples_of_cases(record, kWarp, '/' + points)},
                         {"one thread", samples_of_cases(record, kOne, '/' + points)}}});
    }
  }
  return {"Tracking: a warp or one thread to a point",
          "A call follows points from one 1080p frame to the next. Each label is the window's side "
          "in pixels.",
          draw_panels(record, std::move(panels), Axis::Scale::logarithmic)};
}

}  // namespace pixrush::bench::report
